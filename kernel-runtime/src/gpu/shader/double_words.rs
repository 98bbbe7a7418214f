//! Moving a buffer's vectors as 64-bit words, for software drivers.
//!
//! Such a driver makes a gather of each component, and one of 64 bits costs little more than one
//! of 32. This rewrites the accessors of generated WGSL, through which all accesses go.

/// Between a vector of `u32` and its 64-bit words.
const HELPERS: &str = "
fn _split2(_w: u64) -> vec2<u32> { return vec2(u32(_w), u32(_w >> 32u)); }
fn _split4(_w: vec2<u64>) -> vec4<u32> { return vec4(_split2(_w.x), _split2(_w.y)); }
fn _join2(_v: vec2<u32>) -> u64 { return u64(_v.x) | (u64(_v.y) << 32u); }
fn _join4(_v: vec4<u32>) -> vec2<u64> { return vec2(_join2(_v.xy), _join2(_v.zw)); }
";

/// `None` if no buffer holds vectors. Each line keeps its number.
pub(super) fn with_double_words(wgsl: &str) -> Option<String> {
    // The accessors come first, and the kernel's own code can be long.
    let (head, main) = wgsl.split_at(wgsl.find("@compute")?);
    let has_accessors = |(name, _): &(&str, &str)| head.contains(&format!(" {name}[_at]"));
    let mut buffers = head.lines().filter_map(buffer_of_vectors).filter(has_accessors).peekable();
    buffers.peek()?;
    let mut head = head.to_owned();
    for (name, vector) in buffers {
        let (lanes, words) = if vector.starts_with("vec2") { (2, "u64") } else { (4, "vec2<u64>") };
        let changes = [
            (format!("> {name}: array<{vector}>;"), format!("> {name}: array<{words}>;")),
            (
                format!("return {name}[_at];"),
                format!("return bitcast<{vector}>(_split{lanes}({name}[_at]));"),
            ),
            (
                format!(" {name}[_at] = _value;"),
                format!(" {name}[_at] = _join{lanes}(bitcast<vec{lanes}<u32>>(_value));"),
            ),
        ];
        head = changes.iter().fold(head, |head, (old, new)| head.replace(old, new));
    }
    Some(head + main + HELPERS)
}

/// The name and the element type that the line declares.
fn buffer_of_vectors(line: &str) -> Option<(&str, &str)> {
    let (_, declared) = line.split_once("var<storage, ")?.1.split_once("> ")?;
    let (name, element) = declared.strip_suffix(">;")?.split_once(": array<")?;
    element.starts_with("vec").then_some((name, element))
}
