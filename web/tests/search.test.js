// The demo that searches sentences, with its model served from this machine.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { downloadMiniLm } from "../tools/model.js";
import { BROWSERS, slow, useBrowser } from "./support.js";

const recorded = JSON.parse(readFileSync(new URL("recorded/minilm.json", import.meta.url), "utf8"));
const { sentences, similarity, embeddings } = Object.fromEntries(recorded);
const mounts = { model: await downloadMiniLm() };
const PAGE = "/demo/search/?webgpu&model=/model";

async function search(page) {
  await page.click("#search");
  await page.locator("#search:enabled").waitFor({ timeout: 200_000 });
  return page.innerText("#status");
}

const best = (page) => page.locator("#results tr:first-child td").allInnerTexts();

function watch() {
  globalThis.statuses = [];
  const note = () => statuses.push(document.querySelector("#status")?.textContent);
  new MutationObserver(note).observe(document, { childList: true, subtree: true });
  const { requestDevice } = GPUAdapter.prototype;
  GPUAdapter.prototype.requestDevice = async function (descriptor) {
    return (globalThis.raw = await requestDevice.call(this, descriptor));
  };
}

for (const [title, flags] of Object.entries(BROWSERS)) {
  describe(`the search demo ${title}`, () => {
    const open = useBrowser(flags, { mounts });

    test("finds a sentence by its meaning, and shows the progress, the backend and the time", async () => {
      const page = await open(PAGE, (page) => page.addInitScript(watch));
      await page.setViewportSize({ width: 320, height: 640 });
      assert.match(await search(page), /^Searched in \d+ ms/);
      assert.deepEqual(await best(page), [sentences[1], similarity.toFixed(2)]);
      assert.match(
        await page.innerText("#device"),
        flags.length ? /on WebGPU/ : /on WebAssembly.*no WebGPU adapter/,
      );
      assert.match(await page.innerText("#embedded"), /^16 embedded in \d+ ms/);
      assert.ok((await page.evaluate("statuses")).includes("Loading the model: 91 of 91 MB…"));
      assert.ok(
        await page.locator("html").evaluate((html) => html.scrollWidth <= html.clientWidth),
      );

      if (flags.length) await page.evaluate("raw.destroy()");
      await page.fill("#sentences", "The engine will not start.\n\nDogs bark at night.\n");
      await page.fill("#query", "My car is broken");
      assert.match(await search(page), /^Searched/);
      assert.equal((await best(page))[0], "The engine will not start.");
      assert.match(
        await page.innerText("#device"),
        flags.length ? /WebAssembly.*first device failed/ : /WebAssembly/,
      );

      await page.fill("#query", "word ".repeat(600));
      assert.match(
        await search(page),
        /failed: a sentence has 602 tokens, and the model reads at most 512/,
      );
      await page.close();
    });

    test(
      "its embeddings are those of transformers, and leave nothing behind",
      flags.length ? slow : {},
      async () => {
        const page = await open(PAGE);
        const [values, grown] = await page.evaluate(async (sentences) => {
          const [{ SentenceIndex }, { open }] = await Promise.all(
            ["sentences", "page"].map((name) => import(`/demo/dist/${name}.js`)),
          );
          const device = await open();
          // As a global, the garbage collector leaves it alone.
          globalThis.index = await SentenceIndex.load(device, new URL("/model/", location));
          const before = await device.memoryStats();
          const embeddings = await index.embed(sentences);
          const values = await embeddings.toFloat32Array().finally(() => embeddings.release());
          return [[...values], (await device.memoryStats()).liveBytes - before.liveBytes];
        }, sentences);
        const errors = embeddings.values.map((expected, index) =>
          Math.abs(values[index] - expected),
        );
        assert.ok(Math.max(...errors) < 2e-6, `an error is ${Math.max(...errors)}`);
        assert.equal(grown, 0);
        await page.close();
      },
    );
  });
}

describe("the search demo with no model", () => {
  const open = useBrowser([], { mounts });

  test("says why, and tries again", async () => {
    const page = await open(PAGE);
    await page.route("**/config.json", (route) => route.abort(), { times: 1 });
    assert.match(await search(page), /^The model could not be loaded: .*config.json did not load/);
    await page.route("**/model.safetensors", (route) => route.fulfill({ body: "<html>" }), {
      times: 1,
    });
    assert.match(await search(page), /could not be loaded: .*model.safetensors: it is a web page/);
    assert.match(await search(page), /^Searched/);
  });
});
