// The Rust tests of the language, the library and the runtime, compiled to WebAssembly.
// `ONLY` is a pattern for their paths, and `NOT_ON_WEBGPU` one for those that run only without it.
// `SUITES` lists the programs to build, with spaces between.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { bindgen, compile } from "../tools/cargo.js";
import { BROWSERS, useBrowser } from "./support.js";

const SUITES = (process.env.SUITES ?? "language batch library runtime").split(" ");
const only = new RegExp(process.env.ONLY ?? "");
const notOnWebGpu = new RegExp(process.env.NOT_ON_WEBGPU ?? "^$");

const packages = ["-p", "kernel-tests", "-p", "kernel-differential"];
// The tests themselves are not optimised.
if (SUITES.includes("library")) packages.push("--features", "kernels/prebuilt");
const modules = compile(["build", ...packages, ...SUITES.flatMap((suite) => ["--test", suite])]);
for (const suite of SUITES) bindgen(modules[suite], "tests/wasm", suite);

const call = (page, name, ...args) =>
  page.evaluate(async ([name, args]) => (await import("./host.js"))[name](...args), [name, args]);

for (const [title, flags] of Object.entries(BROWSERS)) {
  // Where there is an adapter, a test that finds none fails.
  const variables = flags.length ? { KERNEL_DEVICE: "gpu", CI: "true" } : {};
  variables.SKIP_HALVES = process.env.SKIP_HALVES;
  const isWanted = (name) => only.test(name) && !(flags.length && notOnWebGpu.test(name));

  describe(title, () => {
    const open = useBrowser(flags);
    for (const suite of SUITES) {
      test(suite, async (t) => {
        const page = await open();
        const load = () => call(page, "load", `../wasm/${suite}.js`);
        const names = await load();
        assert.ok(names.length > 0);
        for (const name of names.filter(isWanted)) {
          await t.test(name, { timeout: 300_000 }, async (t) => {
            const { failure, skipped } = await call(page, "run", name, variables);
            if (skipped) t.skip(skipped);
            if (!failure) return;
            await load();
            assert.fail(failure);
          });
        }
        await page.close();
      });
    }
  });
}
