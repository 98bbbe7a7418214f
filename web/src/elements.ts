// Element types, and the arrays that carry them to and from a page.

import type { DType, Quantization } from "./generated/choices.js";

export type Shape = readonly number[];

/** A tensor outside WebAssembly's memory. */
export interface Data {
  bytes: Uint8Array;
  dtype: DType;
  shape: Shape;
}

/** The arrays that a tensor can be read into. */
export type Values =
  | Float32Array<ArrayBuffer>
  | Int32Array<ArrayBuffer>
  | Int16Array<ArrayBuffer>
  | Int8Array<ArrayBuffer>
  | Uint32Array<ArrayBuffer>
  | Uint16Array<ArrayBuffer>
  | Uint8Array<ArrayBuffer>;

export const BYTES: Record<DType, number> = {
  float32: 4,
  float16: 2,
  bfloat16: 2,
  int32: 4,
  int16: 2,
  int8: 1,
  uint32: 4,
  uint16: 2,
  uint8: 1,
  bool: 1,
};

/** By the name of a typed array. */
export const DTYPE_OF: Record<string, DType | undefined> = {
  Float32Array: "float32",
  Float16Array: "float16",
  Int32Array: "int32",
  Int16Array: "int16",
  Int8Array: "int8",
  Uint32Array: "uint32",
  Uint16Array: "uint16",
  Uint8Array: "uint8",
  Uint8ClampedArray: "uint8",
};

/** The types that are not floats. */
export const ARRAY_OF: Partial<Record<DType | Quantization, new (buffer: ArrayBuffer) => Values>> =
  {
    int32: Int32Array,
    int16: Int16Array,
    int8: Int8Array,
    uint32: Uint32Array,
    uint16: Uint16Array,
    uint8: Uint8Array,
    bool: Uint8Array,
  };

export function lengthOf(shape: Shape): number {
  return shape.reduce((length, size) => length * size, 1);
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  // A detached buffer has no bytes, and allows no view.
  if (view.byteLength === 0) return new Uint8Array();
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}
