// Runs the pieces of an operation on several workers, and joins their results.

import type { Channel } from "./channel.js";
import { type Inputs, type Operation, mapInputs, read, run } from "./compute.js";
import { upload, withTemporaries } from "./compute.js";
import type { Data } from "./elements.js";
import type { Chunks } from "./link.js";
import { PARTS_THAT_SPLIT, type Plan } from "./split.js";
import { Staging } from "./staging.js";
import type * as wasm from "./wasm/kernels.js";

/** It goes to a helper, and comes back with its output filled in. */
export interface Piece {
  operation: Operation;
  inputs: Inputs<Data>;
  output: Data;
}

export interface Helper {
  link(part: string, chunks: Chunks): Promise<void>;
  compute(piece: Piece): Promise<Piece>;
  trim(): Promise<void>;
}

function narrow(device: wasm.Device, x: wasm.Value, axis: number, start: number, length: number) {
  const settings = { x: undefined, axis, start, length };
  return run(device, { part: "core", name: "narrow", settings }, { x })[0]!;
}

function concat(device: wasm.Device, parts: wasm.Value[], axis: number) {
  const inputs = Object.fromEntries(parts.map((part, index) => [`parts[${index}]`, part]));
  const settings = { parts: parts.length, ...mapInputs(inputs, () => undefined), axis };
  return run(device, { part: "core", name: "concat", settings }, inputs)[0]!;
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

  async link(part: string, chunks: Chunks): Promise<void> {
    if (!PARTS_THAT_SPLIT.includes(part)) return;
    await Promise.all(this.#helpers.map((helper) => helper.call("link", part, chunks)));
  }

  /** Gives a piece to each helper that the plan needs, and computes one more meanwhile. */
  spread(
    device: wasm.Device,
    operation: Operation,
    inputs: Inputs<wasm.Value>,
    { cut, pieces, outputLength }: Plan,
  ): Promise<wasm.Value> {
    // The last piece is the largest, and is ours: it needs no copies.
    const boundary = (piece: number) => Math.floor((piece * cut.slices) / pieces);
    const slicesOf = (piece: number) => boundary(piece + 1) - boundary(piece);
    const room = (length: number) => this.#staging.take(length);

    return withTemporaries(async (keep) => {
      const inputsOf = (piece: number) =>
        mapInputs(inputs, (input, name) => {
          const axis = cut.inputs[name];
          if (axis === undefined) return input;
          const slice = input.shape().at(axis)! / cut.slices;
          const [start, length] = [boundary(piece) * slice, slicesOf(piece) * slice];
          return keep(narrow(device, input, axis, start, length));
        });

      const answers: Promise<Piece>[] = [];
      for (const [piece, helper] of this.#helpers.slice(0, pieces - 1).entries()) {
        const inputs: Record<string, Data> = {};
        for (const [name, input] of Object.entries(inputsOf(piece))) {
          inputs[name] = await read(input, room);
        }
        const bytes = room(4 * (outputLength / cut.slices) * slicesOf(piece));
        const output: Data = { bytes, dtype: "float32", shape: [] };
        const answer = helper.call("compute", { operation, inputs, output });
        // It is awaited below, unless something else has failed first.
        answer.catch(() => {});
        answers.push(answer);
      }
      const own = keep(run(device, operation, inputsOf(pieces - 1))[0]!);
      const results: wasm.Value[] = [];
      for (const answer of answers) {
        const { inputs, output } = await answer;
        results.push(keep(upload(device, output)));
        for (const { bytes } of [...Object.values(inputs), output]) this.#staging.giveBack(bytes);
      }
      return concat(device, [...results, own], cut.output);
    });
  }

  async trim(): Promise<void> {
    this.#staging.clear();
    await Promise.all(this.#helpers.map((helper) => helper.call("trim")));
  }
}
