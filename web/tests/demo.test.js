// The demo page.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { SOFTWARE_WEBGPU } from "../tools/chromium.js";
import { useBrowser } from "./support.js";

const picture = (page) => page.locator("canvas").evaluate((canvas) => canvas.toDataURL());

async function moves(page) {
  const earlier = await picture(page);
  assert.ok(earlier.length > 20_000, "a blank picture would compress well");
  await page.waitForFunction(
    (old) => document.querySelector("canvas").toDataURL() !== old,
    earlier,
  );
}

describe("the demo", () => {
  const open = useBrowser(SOFTWARE_WEBGPU);

  for (const [query, device] of [
    ["", /CPU.*WebAssembly.*simd128/],
    ["?webgpu", /swiftshader/i],
  ]) {
    test(`draws a moving picture on ${device}, beside its sources`, async () => {
      const page = await open(`/demo/${query}`);
      await page.getByText("ms a frame").waitFor();
      assert.match(await page.innerText("#device"), device);
      assert.match(await page.innerText("#rust"), /#\[kernel.*\npub fn julia/);
      assert.match(await page.innerText("#wgsl"), /@compute @workgroup_size\(16, 4, 1\)/);
      await moves(page);
      await page.close();
    });
  }

  test("goes on drawing on the CPU once its device is lost", async () => {
    const watch = () => {
      const { requestDevice } = GPUAdapter.prototype;
      GPUAdapter.prototype.requestDevice = async function (descriptor) {
        return (globalThis.raw = await requestDevice.call(this, descriptor));
      };
    };
    const page = await open("/demo?webgpu", (page) => page.addInitScript(watch));
    await page.getByText("ms a frame").waitFor();
    await page.evaluate("raw.destroy()");
    await page.getByText(/Drawn on CPU.*because.*lost/).waitFor();
    await moves(page);
    await page.close();
  });

  test("starts paused for a reader who prefers less motion, with `main` in sight", async () => {
    const page = await open("/", (page) => page.emulateMedia({ reducedMotion: "reduce" }));
    await page.getByText("ms a frame").waitFor();
    const still = await picture(page);
    await page.evaluate(async () => {
      for (let frame = 0; frame < 5; frame++) await new Promise(requestAnimationFrame);
    });
    assert.ok(still.length > 20_000 && (await picture(page)) === still);
    await page.uncheck("#pause");
    await moves(page);

    const [panel, entry] = await Promise.all(
      [page.locator("#wgsl"), page.getByText("@compute")].map((part) => part.boundingBox()),
    );
    assert.ok(entry.y >= panel.y - 1 && entry.y < panel.y + panel.height);
    await page.close();
  });

  test("draws and benchmarks in a narrow browser with no WebGPU and no `using`", async () => {
    const takeAway = () => {
      delete Navigator.prototype.gpu;
      const others = Object.getOwnPropertyDescriptors(Symbol);
      delete others.dispose;
      globalThis.Symbol = Object.defineProperties(Symbol.bind(), others);
    };
    const page = await open("/demo/?webgpu", (page) => page.addInitScript(takeAway));
    await page.setViewportSize({ width: 320, height: 640 });
    await page.getByText(/Drawn on CPU.*because this browser has no WebGPU/).waitFor();
    await page.click("#benchmark");
    await page.locator("#benchmark:enabled").waitFor({ timeout: 120_000 });
    assert.match(await page.innerText("#measured"), /^Checked, then measured on WebAssembly/);
    assert.equal(await page.getByText(/^[\d.]+ (GFLOP|GB)\/s$/).count(), 5);
    const overflows = (parts) => parts.some((part) => part.scrollWidth > part.clientWidth);
    assert.ok(!(await page.locator("html, pre").evaluateAll(overflows)));
  });
});
