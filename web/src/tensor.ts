// A tensor, as its user holds it.

/// <reference lib="esnext.disposable" preserve="true" />

import { Arguments } from "./arguments.js";
import type { Channel } from "./channel.js";
import { type Operation, lengthOf } from "./compute.js";
import type { Engine, Handle } from "./engine.js";

// A device that is gone has nothing left to free.
const free = (engine: Channel<Engine>, id: number) => engine.call("release", id).catch(() => {});

const forgotten = new FinalizationRegistry<[Channel<Engine>, number]>((held) => free(...held));

/** `f32` values with a shape, on a device. They never change. */
export class Tensor {
  readonly shape: readonly number[];
  /** The number of values. */
  readonly length: number;
  readonly #engine: Channel<Engine>;
  #id: number | undefined;

  /** @internal */
  constructor(engine: Channel<Engine>, { id, shape }: Handle) {
    this.shape = Object.freeze(shape);
    this.length = lengthOf(shape);
    this.#engine = engine;
    this.#id = id;
    forgotten.register(this, [engine, id], this);
  }

  /** The values in row-major order. An error of the work that made them is thrown here. */
  async toFloat32Array(): Promise<Float32Array<ArrayBuffer>> {
    const id = this.#id ?? new Arguments("toFloat32Array").refuse("the tensor has been released");
    return (await this.#engine.call("read", id)).values as Float32Array<ArrayBuffer>;
  }

  /**
   * Gives the memory back, once no view shares it. Calls that have been made already are not harmed,
   * and a second release does nothing. The garbage collector does this too, but late: it cannot see
   * the tensor's size.
   */
  release(): void {
    if (this.#id === undefined) return;
    forgotten.unregister(this);
    free(this.#engine, this.#id);
    this.#id = undefined;
  }

  /** Releases the tensor at the end of a `using` block. */
  [Symbol.dispose](): void {
    this.release();
  }

  /** @internal */
  static async apply(
    check: Arguments,
    operation: Operation,
    inputs: Record<string, unknown>,
  ): Promise<Tensor> {
    let first: { name: string; engine: Channel<Engine> } | undefined;
    const ids = Object.entries(inputs).map(([name, input]) => {
      if (!(input instanceof Tensor)) return check.expected(name, "a tensor", input);
      first ??= { name, engine: input.#engine };
      if (input.#engine !== first.engine) {
        check.refuse(`\`${first.name}\` and \`${name}\` are on different devices`);
      }
      return input.#id ?? check.refuse(`\`${name}\` has been released`);
    });
    const { engine } = first ?? check.refuse("it needs at least one tensor");
    return new Tensor(engine, await engine.call("apply", operation, ids));
  }
}
