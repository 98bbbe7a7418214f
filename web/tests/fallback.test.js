// Each way in which WebGPU can be missing or fail, played by a script that runs first.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { SOFTWARE_WEBGPU } from "../tools/chromium.js";
import { check, playHardware, random, useBrowser, withDevice } from "./support.js";

const first =
  (...scripts) =>
  (page) =>
    Promise.all(scripts.map((script) => page.addInitScript(script)));

const OBSTACLES = [
  [/is not hardware/],
  [/this browser has no WebGPU/, () => delete Navigator.prototype.gpu],
  [/offers no WebGPU adapter/, () => (GPU.prototype.requestAdapter = async () => null)],
  [
    /offers no WebGPU adapter/,
    () => (GPU.prototype.requestAdapter = () => Promise.reject(new Error("no"))),
  ],
  [
    /opening the device[^\n]*\): Error: out of devices$/,
    playHardware,
    () => (GPUAdapter.prototype.requestDevice = () => Promise.reject(new Error("out of devices"))),
  ],
];

describe("with an adapter", () => {
  const open = useBrowser(SOFTWARE_WEBGPU);

  test("hardware is chosen", async () => {
    const page = await withDevice(open, {}, first(playHardware));
    assert.deepEqual(await page.evaluate("[device.status.backend, device.adapter.kind]"), [
      "webgpu",
      "gpu",
    ]);
  });

  test("subgroups are not offered where WGSL lacks their ids", async () => {
    const hideIds = () => {
      const { has } = WGSLLanguageFeatures.prototype;
      WGSLLanguageFeatures.prototype.has = function (name) {
        return name !== "subgroup_id" && has.call(this, name);
      };
    };
    const page = await withDevice(open, { backend: "webgpu" }, first(hideIds));
    assert.ok(!(await page.evaluate("device.adapter.features")).includes("SUBGROUPS"));
    await page.close();
  });

  for (const [reason, ...scripts] of OBSTACLES) {
    test(`the CPU takes over, and says ${reason}`, async () => {
      const page = await withDevice(open, { workers: 1 }, first(...scripts));
      const status = await page.evaluate("device.status");
      assert.deepEqual([status.backend, status.workers], ["cpu", 1]);
      assert.match(status.reason, reason);
      await check(page, "matmul", random(5, 7), random(7, 3));
      await page.close();
    });
  }

  // The sum's buffer comes from the pool, and holds an earlier result.
  const afterTrouble = async (trouble) => {
    const watch = () => {
      const { requestDevice } = GPUAdapter.prototype;
      GPUAdapter.prototype.requestDevice = async function (descriptor) {
        return (globalThis.raw = await requestDevice.call(this, descriptor));
      };
    };
    const page = await withDevice(open, { backend: "webgpu" }, first(watch));
    await page.evaluate(async () => {
      globalThis.a = await ones(100);
      const earlier = await kernels.relu(a);
      await earlier.toFloat32Array();
      earlier.release();
    });
    await page.evaluate(trouble);
    const read = "failureOf(kernels.add(a, a).then((sum) => sum.toFloat32Array()))";
    const [failure, again] = [await page.evaluate(read), await page.evaluate(read)];
    assert.equal(again, failure);
    await page.close();
    return failure;
  };

  test("a shader that the browser refuses is an error", async () => {
    const failure = await afterTrouble(() => {
      const { createShaderModule } = raw;
      raw.createShaderModule = ({ code }) => createShaderModule.call(raw, { code: `${code} oops` });
    });
    assert.match(failure, /^Compilation: the driver refused kernel `pointwise</);
  });

  test("a dispatch that the browser refuses is an error", async () => {
    const failure = await afterTrouble(
      () => void (GPUComputePassEncoder.prototype.setBindGroup = () => {}),
    );
    assert.match(failure, /^Driver: .*bind group/is);
  });

  test("a lost device is an error", async () => {
    assert.match(await afterTrouble(() => raw.destroy()), /^DeviceLost: /);
  });
});

describe("with none", () => {
  const open = useBrowser([]);

  test("the CPU takes over with a worker a core, unless WebGPU is demanded", async () => {
    const page = await withDevice(open, {});
    const workers = Math.min(8, await page.evaluate("navigator.hardwareConcurrency"));
    const reason = "the browser offers no WebGPU adapter";
    assert.deepEqual(await page.evaluate("device.status"), { backend: "cpu", reason, workers });
    const failure = await page.evaluate("failureOf(kernels.openDevice({ backend: 'webgpu' }))");
    assert.equal(failure, `NoDevice: no device to run kernels on: ${reason}`);
  });

  test("where no worker can start, the calling thread computes", async () => {
    const refuse = (page) => page.context().route("**/worker.js", (route) => route.abort());
    const page = await withDevice(open, {}, refuse);
    const { workers, reason } = await page.evaluate("device.status");
    assert.equal(workers, 0);
    assert.match(reason, /no worker could start/);
    await check(page, "matmul", random(5, 7), random(7, 3));
  });

  for (const workers of [0, 1]) {
    test(`a trap is a lost device, with ${workers} workers`, async () => {
      const page = await withDevice(open, { workers });
      const failures = await page.evaluate(async () => {
        // No public call traps, so this names an operation that does not exist.
        const connection = device.constructor.connectionOf(undefined, "", device);
        const operation = { part: "core", name: "none", settings: {} };
        return [await failureOf(connection.call("apply", operation, {})), await failureOf(ones(1))];
      });
      for (const failure of failures)
        assert.match(failure, /^DeviceLost: the WebAssembly has stopped/);
    });
  }

  test("a module that is missing is named, and can be looked for again", async () => {
    const results = await (
      await open()
    ).evaluate(async () => {
      const { openDevice } = await import("kernels-web");
      const message = await openDevice({ wasm: "/nowhere.wasm" }).catch((error) => error.message);
      return [message, (await openDevice()).status.backend];
    });
    assert.match(results[0], /did not load from \/nowhere.wasm: the server answered 404/);
    assert.equal(results[1], "cpu");
  });
});
