// The package, as a page uses it, on each backend.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { SOFTWARE_WEBGPU } from "../tools/chromium.js";
import { BACKENDS, check, random, useBrowser, withDevice } from "./support.js";

const [x, heads, keys] = [random(3, 37), random(2, 4, 9, 16), random(2, 2, 21, 16)];
const OPERATIONS = [
  ...["add", "sub", "mul", "div"].map((name) => [[3, 37], name, x, random(37)]),
  ...["relu", "gelu", "geluTanh", "silu", "sigmoid", "tanh"].map((name) => [[3, 37], name, x]),
  [[37, 3], "transpose", x, 0, -1],
  [[3, 5], "narrow", x, -1, 30, 5],
  [[37, 1, 3], "reshape", x, [37, 1, -1]],
  [[3, 37], "softmax", x],
  [[3, 37], "softmax", x, 0],
  [[3, 37], "rmsNorm", x, random(37), 0.1],
  [[3, 37], "layerNorm", x, random(37), random(37)],
  [[2, 3, 20], "matmul", x, random(2, 37, 20)],
  [[3, 20], "linear", x, random(20, 37)],
  [[3, 20], "linear", x, random(20, 37), random(20)],
  [[3, 20], "lora", x, random(20, 37), random(4, 37), random(20, 4), 2],
  [[2, 4, 9, 16], "rope", heads],
  [[2, 4, 9, 16], "rope", heads, { theta: 500, start: 7, rotaryDim: 8, interleaved: true }],
  [[2, 4, 9, 16], "attention", heads, keys, keys],
  [[2, 4, 9, 16], "attention", heads, keys, keys, { causal: true, scale: 2 }],
  [
    [2, 4, 9, 16],
    "attention",
    heads,
    keys,
    keys,
    { slidingWindow: 5, additiveMask: random(9, 21) },
  ],
];

const REFUSALS = {
  "kernels.matmul(a, a)": "matmul: cannot multiply [2, 3] and [2, 3]",
  "kernels.softmax(a, 2)": "softmax: ",
  "kernels.softmax(a, 0.5)": "softmax: `axis` must be an integer that names an axis, but is 0.5",
  "kernels.add(a, '1')": 'add: `b` must be a tensor or a number, but is "1"',
  "kernels.relu(ones(1))": "relu: `x` must be a tensor, but is a Promise",
  "kernels.add(a, foreign)": "add: `a` and `b` are on different devices",
  "kernels.add(released, a)": "add: `a` has been released",
  "released.toFloat32Array()": "toFloat32Array: the tensor has been released",
  "kernels.concat([], 0)": "concat: it needs at least one tensor",
  "kernels.rope(a, { thetta: 1 })": "rope: there is no option `thetta`",
  "kernels.attention(a, a, a, null)": "attention: `options` must be an object, but is null",
  "kernels.lora(a, a, a, a)": "lora: `scale` must be a number that is finite",
  "kernels.narrow(a, 0, -1, 1)": "narrow: `start` must be an integer from 0",
  "kernels.narrow(a, 0, 2 ** 32 - 1, 2)": "narrow: ",
  "kernels.reshape(a, [-1, 4])": "reshape: 6 values do not fill [-1, 4]",
  "kernels.reshape(a, [-1, -1])": "reshape: `shape[1]` must be an integer",
  "ones(...Array(9).fill(1))": "tensor: `shape` has 9 axes, over the limit of 8",
  "kernels.reshape(a, [65536, 65536])": "reshape: ",
  "device.tensor([1, 2])":
    "tensor: `values` must be a typed array of up to 32 bits a value, but is an object of type Array",
  "device.tensor(new Float32Array(5), [2, 3])":
    "tensor: the shape [2, 3] has 6 elements, but there are 5",
  "device.tensor(new Float32Array(0), [0, NaN])": "tensor: `shape[1]` must be an integer",
  "kernels.openDevice({ backend: 'gpu' })": 'openDevice: `backend` must be one of "auto"',
};

for (const [title, options] of Object.entries(BACKENDS)) {
  describe(`on ${title}`, () => {
    const open = useBrowser(SOFTWARE_WEBGPU);
    let page;
    before(async () => (page = await withDevice(open, options)));

    test("the device describes itself", async () => {
      const { status, adapter, limits } = await page.evaluate(() => ({ ...device }));
      assert.deepEqual([status.backend, status.workers], [options.backend, options.workers ?? 0]);
      assert.equal(adapter.kind, options.backend === "cpu" ? "cpu" : "software");
      assert.match(adapter.name, options.backend === "cpu" ? /CPU/ : /swiftshader/i);
      assert.ok(adapter.features.includes("SUBGROUPS") && adapter.minSubgroupSize === 4);
      assert.ok(limits.maxBindingBytes >= 128 << 20 && limits.maxWorkgroupSize.length === 3);
    });

    test("each operation matches its reference", async () => {
      for (const [shape, ...call] of OPERATIONS)
        assert.deepEqual(await check(page, ...call), shape);
    });

    test("values go there and back, as they were at the call", async () => {
      const results = await page.evaluate(async () => {
        const all = new Float32Array(5_000_003).map((_, index) => index);
        const pending = device.tensor(all.subarray(3));
        all[4] = -1;
        const back = await (await pending).toFloat32Array();
        const [a, b] = [await device.tensor(Float32Array.of(1, 2)), await ones(0)];
        const joined = await kernels.concat([a, b, a], 0);
        return {
          isWhole: back.length === 5e6 && back.every((value, index) => value === index + 3),
          kept: all.length,
          small: await Promise.all(
            [joined, b, await ones()].map(async (x) => [...(await x.toFloat32Array())]),
          ),
        };
      });
      assert.deepEqual(results, { isWhole: true, kept: 5_000_003, small: [[1, 2, 1, 2], [], [1]] });
    });

    test("a release frees the memory, and harms no call made before it", async () => {
      const results = await page.evaluate(async () => {
        const device = await kernels.openDevice({
          backend: globalThis.device.status.backend,
          workers: globalThis.device.status.workers,
        });
        const a = await device.tensor(new Float32Array(1 << 16).fill(2));
        const held = (await device.memoryStats()).liveBytes;
        const pending = kernels.add(a, a);
        a.release();
        a.release();
        const sum = await pending;
        const values = sum.toFloat32Array();
        sum[Symbol.dispose]();
        const last = (await values).at(-1);
        await device.sync();
        const { liveBytes, pooledBytes } = await device.memoryStats();
        await device.trim();
        const trimmed = await device.memoryStats();
        device[Symbol.dispose]();
        return [held, last, liveBytes, pooledBytes > 0, trimmed.pooledBytes];
      });
      assert.deepEqual(results, [4 << 16, 4, 0, true, 0]);
    });

    test("bad input is named, and the device goes on", async () => {
      await page.evaluate(async () => {
        const other = await kernels.openDevice({ backend: "cpu", workers: 0 });
        const foreign = await other.tensor(Float32Array.of(1));
        Object.assign(globalThis, { foreign, a: await ones(2, 3), released: await ones(2, 3) });
        released.release();
      });
      for (const [call, start] of Object.entries(REFUSALS)) {
        const failure = await page.evaluate(`failureOf(${call})`);
        assert.ok(failure.startsWith(`InvalidArgument: ${start}`), `${call}: ${failure}`);
      }
      await check(page, "relu", x);
    });

    test("a result that is too large is refused, and the device goes on", async () => {
      const failures = await page.evaluate(async () => {
        const outer = async (size) => kernels.add(await ones(size, 1), await ones(size));
        const tooLarge = [await failureOf(outer(40_000)), await failureOf(outer(70_000))];
        await device.setMemoryBudget(1 << 20);
        const overBudget = await failureOf(outer(4000));
        await device.setMemoryBudget(undefined);
        return [...tooLarge, overBudget];
      });
      assert.match(failures[0], /^InvalidArgument: add: .*6400000000 bytes/);
      assert.match(failures[1], /^InvalidArgument: add: .*too many elements/);
      assert.match(failures[2], /^OutOfMemory: .*budget/);
      await check(page, "relu", x);
    });

    test("after `destroy`, waiting and later calls fail", async () => {
      const failures = await page.evaluate(async () => {
        const a = await ones(64, 64);
        const waiting = failureOf(a.toFloat32Array());
        device.destroy();
        device.destroy();
        const later = [kernels.relu(a), a.toFloat32Array(), ones(1), device.sync()].map(failureOf);
        a.release();
        return Promise.all([waiting, ...later]);
      });
      assert.deepEqual(failures, Array(5).fill("DeviceLost: the device has been destroyed"));
    });
  });
}
