// A device, as its user holds it.

/// <reference lib="esnext.disposable" preserve="true" />

import { Arguments } from "./arguments.js";
import type { Channel } from "./channel.js";
import { Connection } from "./connection.js";
import type { Adapter, Limits, MemoryStats, Status } from "./description.js";
import { BYTES, DTYPE_OF, bytesOf, lengthOf } from "./elements.js";
import type { Engine } from "./engine.js";
import { KernelError } from "./errors.js";
import { type OperationName, TABLE } from "./generated/table.js";
import { Staging } from "./staging.js";
import { Tensor } from "./tensor.js";

/** Where tensors live and operations run. `openDevice` makes one. */
export class Device {
  readonly status: Status;
  readonly adapter: Adapter;
  readonly limits: Limits;
  readonly #channel: Channel<Engine>;
  readonly #connection: Connection;
  readonly #stop: () => void;
  readonly #staging = new Staging();

  /** @internal */
  constructor(
    description: Pick<Device, "status" | "adapter" | "limits">,
    channel: Channel<Engine>,
    stop: () => void,
  ) {
    this.status = Object.freeze(description.status);
    this.adapter = Object.freeze(description.adapter);
    this.limits = Object.freeze(description.limits);
    this.#channel = channel;
    this.#connection = new Connection(channel);
    this.#stop = stop;
  }

  /**
   * Copies the values at once, in row-major order. Without a shape, they are a vector. The tensor
   * has the array's type, which may be any float or integer of up to 32 bits.
   */
  async tensor(
    values: ArrayBufferView & ArrayLike<number>,
    shape?: readonly number[],
  ): Promise<Tensor> {
    const check: Arguments = new Arguments("tensor");
    // Unlike `instanceof`, this knows the arrays of other frames.
    const dtype = ArrayBuffer.isView(values) && DTYPE_OF[Reflect.get(values, Symbol.toStringTag)];
    if (!dtype) check.expected("values", "a typed array of up to 32 bits a value", values);
    const length = values.byteLength / BYTES[dtype];
    const sizes = check.shape("shape", shape === undefined ? [length] : shape);
    if (lengthOf(sizes) !== length) {
      const needs = `the shape [${sizes.join(", ")}] has ${lengthOf(sizes)} elements`;
      check.refuse(`${needs}, but there are ${length} values`);
    }
    // A worker takes the array away, and a call that waits its turn would see later changes.
    const isCopied = this.status.workers > 0 || !this.#connection.isIdle;
    const bytes = isCopied ? this.#staging.take(values.byteLength) : bytesOf(values);
    if (isCopied) bytes.set(bytesOf(values));
    const data = { bytes, dtype, shape: sizes };
    const [handle, returned] = await this.#connection.call("upload", data);
    if (isCopied) this.#staging.giveBack(returned);
    return new Tensor(this.#connection, handle);
  }

  /**
   * Downloads the code of these operations, or of all, now and not at their first use. Call it to
   * overlap that with loading a model, or before the page goes offline.
   */
  async preload(...operations: OperationName[]): Promise<void> {
    const names = operations.length > 0 ? operations : (Object.keys(TABLE) as OperationName[]);
    const parts = names.map((name) => {
      if (Object.hasOwn(TABLE, name)) return TABLE[name].part;
      return new Arguments("preload").expected("operations", "the names of operations", name);
    });
    await Promise.all(parts.map((part) => this.#connection.link(part)));
  }

  /** The state after all earlier calls. */
  memoryStats(): Promise<MemoryStats> {
    return this.#connection.call("memoryStats");
  }

  /** Past the budget, making a tensor fails with `"OutOfMemory"`. `undefined` lifts it. */
  async setMemoryBudget(bytes: number | undefined): Promise<void> {
    if (bytes !== undefined) {
      new Arguments("setMemoryBudget").integer("bytes", bytes, 0, Number.MAX_SAFE_INTEGER);
    }
    await this.#connection.call("setMemoryBudget", bytes);
  }

  /** Frees the pooled memory. */
  trim(): Promise<void> {
    this.#staging.clear();
    return this.#connection.call("trim");
  }

  /** Waits for all work, and throws an error that it met. */
  sync(): Promise<void> {
    return this.#connection.call("sync");
  }

  /** Frees everything, and stops the workers. Waiting and later calls fail with `"DeviceLost"`. */
  destroy(): void {
    this.#stop();
    this.#staging.clear();
    this.#channel.close(new KernelError("DeviceLost", "the device has been destroyed"));
  }

  /** Destroys the device at the end of a `using` block. */
  [Symbol.dispose](): void {
    this.destroy();
  }

  /** @internal */
  static connectionOf(check: Arguments, name: string, device: unknown): Connection {
    return device instanceof Device ? device.#connection : check.expected(name, "a device", device);
  }
}
