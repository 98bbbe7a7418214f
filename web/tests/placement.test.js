// Beside a GPU, small tensors stay on WebAssembly until they meet large work.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { SOFTWARE_WEBGPU } from "../tools/chromium.js";
import { playHardware, useBrowser, withDevice } from "./support.js";

function watchGpu() {
  const { submit } = GPUQueue.prototype;
  globalThis.submits = 0;
  GPUQueue.prototype.submit = function (buffers) {
    submits++;
    submit.call(this, buffers);
  };
  const { requestDevice } = GPUAdapter.prototype;
  GPUAdapter.prototype.requestDevice = async function (descriptor) {
    return (globalThis.raw = await requestDevice.call(this, descriptor));
  };
}

describe("the default backend with a GPU", () => {
  const open = useBrowser(SOFTWARE_WEBGPU);
  let page;
  before(async () => {
    const prepare = (page) =>
      Promise.all([playHardware, watchGpu].map((script) => page.addInitScript(script)));
    page = await withDevice(open, {}, prepare);
  });

  /** Where the result of an expression was computed, and its last value. */
  const outcome = (expression) =>
    page.evaluate(`(async () => {
      const { add, attention, conv1d, expand, matmul, neg, sum, transpose } = kernels;
      await device.sync();
      submits = 0;
      const last = (await (await ${expression}).toFloat32Array()).at(-1);
      return [submits > 0 ? "GPU" : "CPU", last];
    })()`);

  for (const [expression, expected] of Object.entries({
    "matmul(await ones(8, 8), await ones(8, 8))": ["CPU", 8],
    "sum(await matmul(await ones(128, 128), await transpose(await ones(128, 128), 0, 1)))": [
      "CPU",
      2 ** 21,
    ],
    "neg(await ones(128 * 128 + 1))": ["GPU", -1],
    "add(await ones(200, 200), await neg(await ones(200)))": ["GPU", 0],
    "add(await sum(await ones(200, 200)), await ones(1))": ["GPU", 40_001],
    "attention(...Array(3).fill(await ones(1, 1, 2048, 1)))": ["GPU", 1],
    "conv1d(await ones(1, 16, 1000), await ones(16, 16, 9))": ["GPU", 144],
    "add(await ones(2000, 1), await ones(2000))": ["GPU", 2],
    "sum(await expand(await ones(1), [200, 200]))": ["GPU", 40_000],
  })) {
    test(`${expression} runs on the ${expected[0]}`, async () => {
      assert.deepEqual(await outcome(expression), expected);
    });
  }

  test("a small tensor is copied to the GPU once, and both copies count and are released", async () => {
    const growth = await page.evaluate(async () => {
      // On the shared device, the garbage collector would free other tests' tensors meanwhile.
      const device = await kernels.openDevice();
      const live = async () => (await device.memoryStats()).liveBytes;
      const large = await kernels.zeros(device, [200, 128]);
      const [start, small] = [await live(), await kernels.zeros(device, [128])];
      await failureOf(kernels.matmul(small, large));
      const sizes = [await live()];
      for (let use = 0; use < 2; use++) {
        (await kernels.add(large, small)).release();
        sizes.push(await live());
      }
      small.release();
      sizes.push(await live());
      large.release();
      return sizes.map((bytes) => bytes - start);
    });
    assert.deepEqual(growth, [512, 1024, 1024, 0]);
  });

  test("the budget covers small tensors too", async () => {
    const [count, failure] = await page.evaluate(async () => {
      const [device, kept] = [await kernels.openDevice(), []];
      await device.setMemoryBudget(1 << 20);
      const fill = async () => {
        while (kept.length < 99) kept.push(await device.tensor(new Float32Array(1 << 14)));
      };
      const failure = await failureOf(fill());
      device.destroy();
      return [kept.length, failure];
    });
    assert.equal(count, 16);
    assert.match(failure, /^OutOfMemory: .*whole budget of 1048576, small .* take 1048576 bytes/);
  });

  test("once the GPU has reported that it is lost, small work fails too", async () => {
    const failures = await page.evaluate(async () => {
      const device = await kernels.openDevice();
      const small = await device.tensor(Float32Array.of(1));
      raw.destroy();
      await raw.lost;
      const first = await failureOf(device.sync());
      return [first, await failureOf(kernels.neg(small)), await failureOf(small.toFloat32Array())];
    });
    for (const failure of failures) assert.match(failure, /^DeviceLost: /);
  });
});
