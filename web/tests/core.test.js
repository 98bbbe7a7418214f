// The checks of `page/core.js`, in Chromium on each backend.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import * as operations from "../dist/generated/operations.js";
import { SOFTWARE_WEBGPU } from "../tools/chromium.js";
import { BACKENDS, playHardware, slow, useBrowser } from "./support.js";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");

test("every operation has a check, and is in the README", () => {
  const recorded = new Set(JSON.parse(read("recorded/operations.json")).map(([name]) => name));
  const [core, readme] = [read("page/core.js"), read("../README.md")];
  for (const name of Object.keys(operations)) {
    assert.ok(recorded.has(name) || core.includes(`kernels.${name}(`), `${name} has no check`);
    assert.ok(readme.includes(`\`${name}\``), `${name} is not in the README`);
  }
});

for (const [title, options] of Object.entries({
  ...BACKENDS,
  "a GPU with small tensors beside it": {},
})) {
  describe(`the core on ${title}`, options.backend === "cpu" ? {} : slow, () => {
    const open = useBrowser(SOFTWARE_WEBGPU);

    test("passes", async (t) => {
      const page = await open(
        undefined,
        (page) => options.backend || page.addInitScript(playHardware),
      );
      const names = await page.evaluate(async () =>
        Object.keys((await import("./core.js")).CHECKS),
      );
      for (const name of names) {
        await t.test(name, async () => {
          const run = async (args) => (await import("./core.js")).run(...args);
          assert.equal(await page.evaluate(run, [name, options]), undefined);
        });
      }
    });
  });
}
