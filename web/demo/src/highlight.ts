// Colours Rust and WGSL, which have enough in common.

const TOKENS = {
  comment: /\/\/.*/,
  attribute: /#\[.*\]|@\w+/,
  keyword: /\b(?:as|break|const|else|fn|for|if|in|let|loop|mut|pub|return|struct|use|var|while)\b/,
  number: /\b\d[\w.]*/,
};

const ANY = new RegExp(
  `(${Object.values(TOKENS)
    .map((token) => token.source)
    .join("|")})`,
);

export function highlight(code: string): (string | Node)[] {
  // `split` puts the tokens at the odd places.
  return code.split(ANY).map((textContent, index) => {
    if (index % 2 === 0) return textContent;
    const [className] = Object.entries(TOKENS).find(
      ([, token]) => textContent.search(token) === 0,
    )!;
    return Object.assign(document.createElement("span"), { className, textContent });
  });
}
