// Runs the pieces of an operation on several workers, and joins their results.

import type { Channel } from "./channel.js";
import { type Data, type Operation, download, run, withTemporaries } from "./compute.js";
import type { Plan } from "./split.js";
import { Staging } from "./staging.js";
import * as wasm from "./wasm/kernels.js";

/** It goes to a helper, and comes back with its output filled in. */
export interface Piece {
  operation: Operation;
  inputs: Data[];
  output: Data;
}

export interface Helper {
  compute(piece: Piece): Promise<Piece>;
  trim(): Promise<void>;
}

/** The other workers, as the one that holds the tensors sees them. */
export class Team {
  readonly #helpers: readonly Channel<Helper>[];
  readonly #staging = new Staging();

  constructor(helpers: readonly Channel<Helper>[]) {
    this.#helpers = helpers;
  }

  get size(): number {
    return this.#helpers.length + 1;
  }

  /** Gives a piece to each helper that the plan needs, and computes one more meanwhile. */
  spread(
    device: wasm.Device,
    operation: Operation,
    inputs: readonly wasm.Tensor[],
    { cut, pieces, outputLength }: Plan,
  ): Promise<wasm.Tensor> {
    // The last piece is the largest, and is ours: it needs no copies.
    const boundary = (piece: number) => Math.floor((piece * cut.slices) / pieces);
    const slicesOf = (piece: number) => boundary(piece + 1) - boundary(piece);
    const room = (length: number) => this.#staging.take(length);

    return withTemporaries(async (keep) => {
      const inputsOf = (piece: number) =>
        inputs.map((input, index) => {
          const axis = cut.inputs[index];
          if (axis === undefined) return input;
          const slice = input.shape().at(axis)! / cut.slices;
          return keep(wasm.narrow(input, axis, boundary(piece) * slice, slicesOf(piece) * slice));
        });

      const answers: Promise<Piece>[] = [];
      for (const [piece, helper] of this.#helpers.slice(0, pieces - 1).entries()) {
        const inputs = await Promise.all(inputsOf(piece).map((input) => download(input, room)));
        const values = room((outputLength / cut.slices) * slicesOf(piece));
        const output = { values, shape: new Uint32Array() };
        const answer = helper.call("compute", { operation, inputs, output });
        // It is awaited below, unless something else has failed first.
        answer.catch(() => {});
        answers.push(answer);
      }
      const own = keep(run(operation, inputsOf(pieces - 1)));
      const results: wasm.Tensor[] = [];
      for (const answer of answers) {
        const { inputs, output } = await answer;
        results.push(keep(wasm.Tensor.upload(device, output.values, output.shape)));
        for (const { values } of [...inputs, output]) this.#staging.giveBack(values);
      }
      return run({ name: "concat", settings: [cut.output] }, [...results, own]);
    });
  }

  async trim(): Promise<void> {
    this.#staging.clear();
    await Promise.all(this.#helpers.map((helper) => helper.call("trim")));
  }
}
