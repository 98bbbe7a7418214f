// Times all-MiniLM-L6-v2 from token ids to embeddings in a `Float32Array`: ours and ONNX Runtime's.

import { openDevice, openWeights } from "kernels-web";
import { MiniLm } from "../demo/dist/minilm.js";
import { takeTurns } from "./turns.js";

const WIDTH = 384;
const VOCABULARY = 30_522;
const TOLERANCE = 1e-5;

/** @typedef {(sentences: number[][]) => Promise<Float32Array>} Embed */

/**
 * @param {import("kernels-web").DeviceOptions} options
 * @returns {Promise<Embed>}
 */
async function ours(options) {
  const config = await (await fetch("/model/config.json")).json();
  const file = await openWeights("/model/model.safetensors");
  const model = await MiniLm.load(await openDevice(options), file, config);
  return async (sentences) => {
    const embeddings = await model.embed(sentences);
    return embeddings.toFloat32Array().finally(() => embeddings.release());
  };
}

/**
 * Its model ends before the mean, which takes under 1% of the time here.
 * @param {string} provider
 * @param {number} threads
 * @returns {Promise<Embed>}
 */
async function onnxRuntime(provider, threads) {
  const { InferenceSession, Tensor, env } = await import("onnxruntime-web");
  env.wasm.numThreads = threads;
  const session = await InferenceSession.create("/onnx/model.onnx", {
    executionProviders: [provider],
  });
  return async (sentences) => {
    const [ids, tokens] = [BigInt64Array.from(sentences.flat(), BigInt), sentences[0].length];
    const input = (/** @type {BigInt64Array} */ values) =>
      new Tensor(values, [sentences.length, tokens]);
    const { last_hidden_state: states } = await session.run({
      input_ids: input(ids),
      attention_mask: input(new BigInt64Array(ids.length).fill(1n)),
      token_type_ids: input(new BigInt64Array(ids.length)),
    });
    const [values, embeddings] = [states.data, new Float32Array(sentences.length * WIDTH)];
    for (let row = 0; row < sentences.length; row++) {
      const sum = embeddings.subarray(row * WIDTH, (row + 1) * WIDTH);
      for (let token = row * tokens; token < (row + 1) * tokens; token++) {
        for (let i = 0; i < WIDTH; i++) sum[i] += values[token * WIDTH + i];
      }
      const length = Math.hypot(...sum);
      for (let i = 0; i < WIDTH; i++) sum[i] /= length;
    }
    return embeddings;
  };
}

/** @type {Record<string, () => Promise<Embed>>} */
const IMPLEMENTATIONS = {
  "ours, calling thread": () => ours({ backend: "cpu", workers: 0 }),
  "ours, 2 workers": () => ours({ backend: "cpu", workers: 2 }),
  "ours, WebGPU": () => ours({ backend: "webgpu" }),
  "ONNX Runtime, 1 thread": () => onnxRuntime("wasm", 1),
  "ONNX Runtime, 2 threads": () => onnxRuntime("wasm", 2),
  "ONNX Runtime, WebGPU": () => onnxRuntime("webgpu", 1),
};

/** @param {{ batch: number, tokens: number, implementations: string[] }} benchmark */
export async function run({ batch, tokens, implementations }) {
  const randomId = () => Math.floor(Math.random() * VOCABULARY);
  const sentences = Array.from({ length: batch }, () => Array.from({ length: tokens }, randomId));
  const entries = [];
  let first;
  for (const name of implementations) {
    const embed = await IMPLEMENTATIONS[name]();
    const result = await embed(sentences);
    first ??= result;
    const wrong = first.findIndex(
      (value, index) => !(Math.abs(value - result[index]) <= TOLERANCE),
    );
    if (wrong >= 0)
      throw new Error(`${name}: element ${wrong} is ${result[wrong]}, not ${first[wrong]}`);
    entries.push({ name, once: () => embed(sentences) });
  }
  // Each of six layers has weights of twelve times the width squared, and attention's two matmuls.
  const work = 2 * batch * tokens * 6 * (12 * WIDTH ** 2 + 2 * tokens * WIDTH);
  return takeTurns({ name: `MiniLM, ${batch} × ${tokens} tokens`, work }, entries);
}
