// Times matmuls from `Float32Array` to `Float32Array`: ours, a plain loop's, and ONNX Runtime's.

import { matmul, openDevice } from "kernels-web";
import { check, inputsOf } from "../demo/dist/measure.js";
import { product } from "../demo/dist/workloads.js";
import { MATMUL } from "./onnx.js";
import { takeTurns } from "./turns.js";

/** @typedef {(a: Float32Array, b: Float32Array, shape: number[]) => Promise<Float32Array>} Multiply */

/** @type {Multiply} The loop of the textbook. */
async function plainLoop(a, b, [, n]) {
  const c = new Float32Array(n * n);
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < n; j++) {
      let sum = 0;
      for (let k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  }
  return c;
}

/** @type {Multiply} The same, in the order that suits a cache. */
async function reorderedLoop(a, b, [, n]) {
  const c = new Float32Array(n * n);
  for (let i = 0; i < n; i++) {
    for (let k = 0; k < n; k++) {
      const scale = a[i * n + k];
      for (let j = 0; j < n; j++) c[i * n + j] += scale * b[k * n + j];
    }
  }
  return c;
}

/**
 * @param {import("kernels-web").DeviceOptions} options
 * @returns {Promise<Multiply>}
 */
async function ours(options) {
  const device = await openDevice(options);
  return async (a, b, shape) => {
    const operands = await Promise.all([device.tensor(a, shape), device.tensor(b, shape)]);
    const c = await matmul(...operands);
    return c.toFloat32Array().finally(() => [c, ...operands].forEach((x) => x.release()));
  };
}

/** The default backend, which is told that a software adapter is hardware. */
async function besideGpu() {
  const disguise = { isFallbackAdapter: false, architecture: "", description: "" };
  const { prototype } = GPUAdapterInfo;
  const real = Object.getOwnPropertyDescriptors(prototype);
  for (const [name, value] of Object.entries(disguise)) {
    Object.defineProperty(prototype, name, { get: () => value });
  }
  if ((await openDevice({ workers: 0 })).status.backend !== "webgpu") throw new Error("no WebGPU");
  return ours({}).finally(() => Object.defineProperties(prototype, real));
}

/**
 * @param {string} provider
 * @param {number} threads Only the first call's count on a page takes effect.
 * @returns {Promise<Multiply>}
 */
async function onnxRuntime(provider, threads) {
  const { InferenceSession, Tensor, env } = await import("onnxruntime-web");
  env.wasm.numThreads = threads;
  const session = await InferenceSession.create(MATMUL, { executionProviders: [provider] });
  return async (a, b, shape) =>
    (await session.run({ a: new Tensor(a, shape), b: new Tensor(b, shape) })).c.data;
}

/**
 * With the operands and the result on the device, once the first result has been checked. Several
 * devices each hold a share of the batch, and so show what the machine's cores allow.
 * @param {number} count
 * @param {number} workers
 * @returns {Promise<Multiply>}
 */
async function resident(count, workers) {
  const open = () => openDevice({ backend: "cpu", workers });
  const devices = await Promise.all(Array.from({ length: count }, open));
  /** @type {import("kernels-web").Tensor[][]} */
  const operands = [];
  return async (a, b, [batch, ...matrix]) => {
    const [isFirst, share] = [operands.length === 0, a.length / count];
    const result = new Float32Array(isFirst ? a.length : 0);
    const work = devices.map(async (device, index) => {
      const upload = (/** @type {Float32Array} */ x) =>
        device.tensor(x.subarray(index * share, (index + 1) * share), [batch / count, ...matrix]);
      operands[index] ??= await Promise.all([a, b].map(upload));
      const c = await matmul(operands[index][0], operands[index][1]);
      if (isFirst) result.set(await c.toFloat32Array(), index * share);
      c.release();
    });
    await Promise.all(work);
    return result;
  };
}

const cpu = (/** @type {number} */ workers) => () => ours({ backend: "cpu", workers });

/** @type {Record<string, () => Promise<Multiply>>} */
const IMPLEMENTATIONS = {
  "ours, calling thread": cpu(0),
  "ours, 1 worker": cpu(1),
  "ours, 2 workers": cpu(2),
  "ours, 1 worker, no transfers": () => resident(1, 1),
  "ours, 2 workers, no transfers": () => resident(1, 2),
  "two separate halves": () => resident(2, 1),
  "ours, default with a GPU": () => besideGpu(),
  "ours, default with no GPU": () => ours({ backend: "cpu" }),
  "ours, WebGPU": () => ours({ backend: "webgpu" }),
  "plain loop": async () => plainLoop,
  "reordered loop": async () => reorderedLoop,
  "ONNX Runtime, 1 thread": () => onnxRuntime("wasm", 1),
  "ONNX Runtime, 2 threads": () => onnxRuntime("wasm", 2),
  "ONNX Runtime, WebGPU": () => onnxRuntime("webgpu", 1),
};

/** @param {{ size: number, batch: number, implementations: string[] }} race */
export async function run({ size, batch, implementations }) {
  const workload = product(size, batch);
  const [[a, b], [shape]] = [inputsOf(workload), workload.shapes];
  const entries = [];
  for (const name of implementations) {
    const multiply = await IMPLEMENTATIONS[name]();
    check(workload, [a, b], await multiply(a, b, shape));
    entries.push({ name, once: () => multiply(a, b, shape) });
  }
  return takeTurns(workload, entries);
}
