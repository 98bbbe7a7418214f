// Runs the bindings' operations from a form that can be sent to another thread.

import { BYTES, type Data, lengthOf } from "./elements.js";
import { isTrap } from "./errors.js";
import type { DType } from "./generated/choices.js";
import { linked } from "./link.js";
import * as wasm from "./wasm/kernels.js";

export type Setting = number | string | readonly number[] | Uint8Array | undefined;

/** The arguments that live on a device, by their parameters' names. */
export type Inputs<T> = Readonly<Record<string, T>>;

/** A row of the table, with its arguments. */
export interface Operation {
  part: string;
  name: string;
  /** Every parameter in the row's order. Those that are among the inputs are `undefined` here. */
  settings: Readonly<Record<string, Setting>>;
}

export function mapInputs<T, U>(inputs: Inputs<T>, map: (input: T, name: string) => U): Inputs<U> {
  const mapped: Record<string, U> = {};
  for (const name in inputs) mapped[name] = map(inputs[name]!, name);
  return mapped;
}

export function run(
  device: wasm.Device,
  { part, name, settings }: Operation,
  inputs: Inputs<wasm.Value>,
): wasm.Value[] {
  const call = new wasm.Call(device);
  try {
    for (const parameter in settings) {
      const [input, setting] = [inputs[parameter], settings[parameter]];
      if (input) call.value(input);
      else if (setting === undefined) call.absent();
      else if (typeof setting === "number") call.number(setting);
      else if (typeof setting === "string") call.text(setting);
      else if (setting instanceof Uint8Array) call.bytes(setting);
      else call.numbers(new Float64Array(setting));
    }
    const results = linked(part).run(name, call);
    call.free();
    return results;
  } catch (thrown) {
    // After a trap the call is still borrowed, and freeing it would throw another error.
    if (!isTrap(thrown)) call.free();
    throw thrown;
  }
}

export const shapeOf = (value: wasm.Value) => Array.from(value.shape());

export function upload(device: wasm.Device, { bytes, dtype, shape }: Data): wasm.Value {
  return wasm.Value.upload(device, bytes, dtype, new Uint32Array(shape));
}

/** Converts the elements to `dtype`, if that is not theirs. */
export async function read(
  tensor: wasm.Value,
  room: (length: number) => Uint8Array,
  dtype = tensor.dtype() as DType,
): Promise<Data> {
  const shape = shapeOf(tensor);
  const bytes = room(lengthOf(shape) * BYTES[dtype]);
  await tensor.read(bytes, dtype);
  return { bytes, dtype, shape };
}

/** Frees the tensors that `work` passes to `keep`, when it has ended. */
export async function withTemporaries<T>(
  work: (keep: (tensor: wasm.Value) => wasm.Value) => Promise<T>,
): Promise<T> {
  const temporaries: wasm.Value[] = [];
  try {
    return await work((tensor) => (temporaries.push(tensor), tensor));
  } finally {
    for (const tensor of temporaries) tensor.free();
  }
}
