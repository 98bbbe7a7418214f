// Runs the pieces of an operation on several workers, and joins their results.

import { type Data, type Operation, download, run, withTemporaries } from "./compute.js";
import type { Cut } from "./split.js";
import * as wasm from "./wasm/kernels.js";

/** Has another worker compute. */
export type Helper = (operation: Operation, inputs: Data[]) => Promise<Data>;

/** Gives each helper a piece, and computes one more meanwhile. */
export function spread(
  device: wasm.Device,
  operation: Operation,
  inputs: readonly wasm.Tensor[],
  cut: Cut,
  helpers: readonly Helper[],
): Promise<wasm.Tensor> {
  // The last piece is the largest, and is ours: it needs no copies.
  const boundary = (piece: number) => Math.floor((piece * cut.slices) / (helpers.length + 1));

  return withTemporaries(async (keep) => {
    const inputsOf = (piece: number) =>
      inputs.map((input, index) => {
        const axis = cut.inputs[index];
        if (axis === undefined) return input;
        const slice = (input.shape().at(axis) ?? 0) / cut.slices;
        const [start, end] = [boundary(piece) * slice, boundary(piece + 1) * slice];
        return keep(wasm.narrow(input, axis, start, end - start));
      });

    const answers: Promise<Data>[] = [];
    for (const [piece, helper] of helpers.entries()) {
      const answer = helper(operation, await Promise.all(inputsOf(piece).map(download)));
      // It is awaited below, unless something else has failed first.
      answer.catch(() => {});
      answers.push(answer);
    }
    const own = keep(run(operation, inputsOf(helpers.length)));
    const results: wasm.Tensor[] = [];
    for (const answer of answers) {
      const { values, shape } = await answer;
      results.push(keep(wasm.Tensor.upload(device, values, shape)));
    }
    return run({ name: "concat", settings: [cut.output] }, [...results, own]);
  });
}
