// A tensor, as its user holds it.

import { Arguments } from "./arguments.js";
import type { Connection } from "./connection.js";
import { ARRAY_OF, BYTES, type Values, lengthOf } from "./elements.js";
import type { Handle } from "./engine.js";
import type { DType, Quantization } from "./generated/choices.js";
import { Resource } from "./resource.js";

/** Values with a shape, on a device. They never change. */
export class Tensor extends Resource {
  readonly shape: readonly number[];
  readonly dtype: DType | Quantization;
  /** The number of values. */
  readonly length: number;

  /** @internal */
  constructor(connection: Connection, handle: Handle) {
    super(connection, handle);
    this.shape = Object.freeze(handle.shape);
    this.dtype = handle.dtype;
    this.length = lengthOf(handle.shape);
  }

  /**
   * The values in row-major order, converted to float32. An error of the work that made them is
   * thrown here.
   */
  async toFloat32Array(): Promise<Float32Array<ArrayBuffer>> {
    return new Float32Array(await this.#read("toFloat32Array", "float32"));
  }

  /**
   * The values in row-major order, in the array of their type. Floats of any type give a
   * `Float32Array`, and bool gives a `Uint8Array`.
   */
  async toTypedArray(): Promise<Values> {
    const Exact = ARRAY_OF[this.dtype];
    const buffer = await this.#read("toTypedArray", Exact ? (this.dtype as DType) : "float32");
    return new (Exact ?? Float32Array)(buffer);
  }

  async #read(call: string, dtype: DType): Promise<ArrayBuffer> {
    const [connection, id] = Resource.locate(this, new Arguments(call), "the tensor");
    const part = this.dtype in BYTES ? "core" : "quantization";
    return (await connection.callWith(part, "read", id, dtype)).bytes.buffer as ArrayBuffer;
  }
}
