// The parts of the library, which a page downloads at their first use.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { useBrowser, withDevice } from "./support.js";

for (const workers of [0, 2]) {
  describe(`the parts, with ${workers} workers`, () => {
    const open = useBrowser([]);

    test("a page downloads only those that it uses, once", async () => {
      const files = [];
      const note = (request) => files.push(...(request.url().match(/(?<=parts\/)\w+/) ?? []));
      const page = await withDevice(open, { workers }, (page) => page.on("request", note));
      await page.evaluate(async () =>
        (await kernels.transpose(await ones(2, 3), 0, 1)).toFloat32Array(),
      );
      assert.deepEqual(files, []);
      await page.evaluate(async () => kernels.gelu(await kernels.relu(await ones(2))));
      assert.deepEqual(files.sort(), ["activations", "common"]);

      await page.evaluate("device.preload('softmax')");
      await page.context().setOffline(true);
      const read = async () => [...(await (await kernels.softmax(await ones(2))).toFloat32Array())];
      assert.deepEqual(await page.evaluate(read), [0.5, 0.5]);
      const failure = await page.evaluate(async () => failureOf(kernels.rfft(await ones(2))));
      assert.match(failure, /^Download: the package's code for fft did not load/);
      assert.deepEqual(await page.evaluate(read), [0.5, 0.5]);
      assert.match(await page.evaluate("failureOf(device.preload('sofmax'))"), /but is "sofmax"/);
    });

    test("calls keep their order while one waits for a download", async () => {
      const page = await withDevice(open, { workers });
      const results = await page.evaluate(async () => {
        const [x, values] = [await ones(2), Float32Array.of(5)];
        const pending = [kernels.neg(x), kernels.copy(x), device.tensor(values)];
        x.release();
        values[0] = 6;
        return Promise.all(pending.map(async (y) => [...(await (await y).toFloat32Array())]));
      });
      assert.deepEqual(results, [[-1, -1], [1, 1], [5]]);
    });

    test("`destroy` fails a call that waits for a download", async () => {
      const page = await withDevice(open, { workers }, (page) =>
        page.route("**/parts/*", () => {}),
      );
      const failure = await page.evaluate(async () => {
        const waiting = failureOf(kernels.relu(await ones(1)));
        device.destroy();
        return waiting;
      });
      assert.equal(failure, "DeviceLost: the device has been destroyed");
    });
  });
}
