// The bindings' tensors and operations, in a form that can be sent to another thread.

import * as wasm from "./wasm/kernels.js";

export type Shape = readonly number[];

/** A tensor outside WebAssembly's memory. */
export interface Data {
  values: Float32Array;
  shape: Uint32Array;
}

type Bindings = typeof wasm;

export type Name = {
  [Key in keyof Bindings]: Bindings[Key] extends (...args: never[]) => wasm.Tensor ? Key : never;
}[keyof Bindings];

/** A function of the bindings, with the arguments that follow its tensors. */
export interface Operation {
  name: Name;
  settings: readonly (number | boolean | Uint32Array | undefined)[];
}

export function lengthOf(shape: Shape | Uint32Array): number {
  return [...shape].reduce((length, size) => length * size, 1);
}

export function run({ name, settings }: Operation, inputs: readonly wasm.Tensor[]): wasm.Tensor {
  const tensors = name === "concat" ? [inputs.map((input) => input.share())] : inputs;
  return Reflect.apply(wasm[name], undefined, [...tensors, ...settings]);
}

export async function download(
  tensor: wasm.Tensor,
  room: (length: number) => Float32Array,
): Promise<Data> {
  const shape = tensor.shape();
  const values = room(lengthOf(shape));
  await tensor.read(values);
  return { values, shape };
}

/** Frees the tensors that `work` passes to `keep`, when it has ended. */
export async function withTemporaries<T>(
  work: (keep: (tensor: wasm.Tensor) => wasm.Tensor) => Promise<T>,
): Promise<T> {
  const temporaries: wasm.Tensor[] = [];
  try {
    return await work((tensor) => (temporaries.push(tensor), tensor));
  } finally {
    for (const tensor of temporaries) tensor.free();
  }
}
