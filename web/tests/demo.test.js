// The demo page.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { SOFTWARE_WEBGPU } from "../tools/chromium.js";
import { useBrowser } from "./support.js";

const picture = (page) => page.locator("canvas").evaluate((canvas) => canvas.toDataURL());

describe("the demo", () => {
  const open = useBrowser(SOFTWARE_WEBGPU);

  for (const [query, device] of [
    ["", /CPU.*simd128/],
    ["?webgpu", /swiftshader/i],
  ]) {
    test(`draws a moving picture on ${device}, beside its sources`, async () => {
      const page = await open(`/demo/${query}`);
      await page.getByText("ms a frame").waitFor();
      assert.match(await page.innerText("#device"), device);
      assert.match(await page.innerText("#rust"), /#\[kernel.*\npub fn julia/);
      assert.match(await page.innerText("#wgsl"), /@compute @workgroup_size\(16, 4, 1\)/);
      const earlier = await picture(page);
      assert.ok(earlier.length > 20_000, "a blank picture would compress well");
      await page.waitForFunction(
        (old) => document.querySelector("canvas").toDataURL() !== old,
        earlier,
      );
      await page.close();
    });
  }

  test("benchmarks the library", async () => {
    const page = await open("/demo/");
    await page.click("#benchmark");
    await page.locator("#benchmark:enabled").waitFor({ timeout: 120_000 });
    assert.match(await page.innerText("#measured"), /^Checked, then measured/);
    assert.equal(await page.getByText(/^[\d.]+ (GFLOP|GB)\/s$/).count(), 5);
  });
});
