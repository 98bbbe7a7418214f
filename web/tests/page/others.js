// Runs the core's checks and both demos with no driver, and posts the outcomes to `?report=`.

import { CHECKS, run } from "./core.js";
import { equal } from "./expect.js";

const pause = () => new Promise((resolve) => setTimeout(resolve, 50));

/** Opens a page in a frame. Gives a function that finds an element, and one that waits for a text. */
async function open(path) {
  const frame = Object.assign(document.createElement("iframe"), {
    src: path,
    width: 600,
    height: 600,
  });
  document.body.replaceChildren(frame);
  await new Promise((resolve) => (frame.onload = resolve));
  const find = (selector) => frame.contentDocument.querySelector(selector);
  const until = async (selector, pattern) => {
    const deadline = performance.now() + 120_000;
    while (!pattern.test(find(selector)?.textContent)) {
      const text = frame.contentDocument.body.innerText;
      if (performance.now() > deadline || /failed:|stopped:|could not/.test(text))
        throw new Error(text.slice(0, 600));
      await pause();
    }
  };
  return [find, until];
}

const PAGES = {
  async "the first demo draws, and runs its benchmark"() {
    const [find, until] = await open("/demo/");
    await until("#rate", /ms a frame/);
    equal(find("canvas").toDataURL().length > 20_000, true);
    find("#benchmark").click();
    await until("#measured", /^Checked, then measured/);
    equal(find("#results").rows.length, 5);
  },

  async "the search demo finds a sentence"() {
    const [find, until] = await open("/demo/search/?model=/model");
    await until("#search:enabled", /Search/);
    find("#search").click();
    await until("#status", /^Searched/);
    await until("#results td", /lentil soup/);
  },
};

const outcomes = [];
for (const workers of [0, 2]) {
  for (const name of Object.keys(CHECKS)) {
    outcomes.push([`${name}, with ${workers} workers`, await run(name, { workers }).catch(String)]);
  }
}
for (const [name, check] of Object.entries(PAGES))
  outcomes.push([name, await check().catch(String)]);
const report = new URLSearchParams(location.search).get("report");
await fetch(report, { method: "POST", mode: "no-cors", body: JSON.stringify(outcomes) });
