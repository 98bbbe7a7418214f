// A device, as its user holds it.

/// <reference lib="esnext.disposable" preserve="true" />

import { Arguments } from "./arguments.js";
import type { Channel } from "./channel.js";
import { lengthOf } from "./compute.js";
import type { Adapter, Limits, MemoryStats, Status } from "./description.js";
import type { Engine } from "./engine.js";
import { KernelError } from "./errors.js";
import { Staging } from "./staging.js";
import { Tensor } from "./tensor.js";

/** Where tensors live and operations run. `openDevice` makes one. */
export class Device {
  readonly status: Status;
  readonly adapter: Adapter;
  readonly limits: Limits;
  readonly #engine: Channel<Engine>;
  readonly #stop: () => void;
  readonly #staging = new Staging();

  /** @internal */
  constructor(
    description: Pick<Device, "status" | "adapter" | "limits">,
    engine: Channel<Engine>,
    stop: () => void,
  ) {
    this.status = Object.freeze(description.status);
    this.adapter = Object.freeze(description.adapter);
    this.limits = Object.freeze(description.limits);
    this.#engine = engine;
    this.#stop = stop;
  }

  /** Copies the values at once, in row-major order. Without a shape, they are a vector. */
  async tensor(values: Float32Array, shape?: readonly number[]): Promise<Tensor> {
    const check = new Arguments("tensor");
    // Unlike `instanceof`, this knows the arrays of other frames.
    if (!ArrayBuffer.isView(values) || values[Symbol.toStringTag] !== "Float32Array") {
      check.expected("values", "a Float32Array", values);
    }
    const sizes = check.shape(shape === undefined ? [values.length] : shape);
    if (lengthOf(sizes) !== values.length) {
      const needs = `the shape [${sizes.join(", ")}] has ${lengthOf(sizes)} elements`;
      check.refuse(`${needs}, but there are ${values.length} values`);
    }
    // A worker takes the array away. Without one, it is read before this function returns.
    const isCopied = this.status.workers > 0;
    const sent = isCopied ? this.#staging.take(values.length) : values;
    if (isCopied && values.length > 0) sent.set(values);
    const [handle, returned] = await this.#engine.call("upload", { values: sent, shape: sizes });
    if (isCopied) this.#staging.giveBack(returned);
    return new Tensor(this.#engine, handle);
  }

  /** The state after all earlier calls. */
  memoryStats(): Promise<MemoryStats> {
    return this.#engine.call("memoryStats");
  }

  /** Past the budget, making a tensor fails with `"OutOfMemory"`. `undefined` lifts it. */
  async setMemoryBudget(bytes: number | undefined): Promise<void> {
    if (bytes !== undefined) {
      new Arguments("setMemoryBudget").integer("bytes", bytes, 0, Number.MAX_SAFE_INTEGER);
    }
    await this.#engine.call("setMemoryBudget", bytes);
  }

  /** Frees the pooled memory. */
  trim(): Promise<void> {
    this.#staging.clear();
    return this.#engine.call("trim");
  }

  /** Waits for all work, and throws an error that it met. */
  sync(): Promise<void> {
    return this.#engine.call("sync");
  }

  /** Frees everything, and stops the workers. Waiting and later calls fail with `"DeviceLost"`. */
  destroy(): void {
    this.#stop();
    this.#staging.clear();
    this.#engine.close(new KernelError("DeviceLost", "the device has been destroyed"));
  }

  /** Destroys the device at the end of a `using` block. */
  [Symbol.dispose](): void {
    this.destroy();
  }
}
