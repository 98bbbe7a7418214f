// Holds a device and its tensors, on whichever thread computes.

import type { Channel } from "./channel.js";
import { type Data, type Operation, download, run, withTemporaries } from "./compute.js";
import type { MemoryStats } from "./description.js";
import { split } from "./split.js";
import { type Helper, spread } from "./spread.js";
import * as wasm from "./wasm/kernels.js";

/** Names a tensor that an engine holds. */
export interface Handle {
  id: number;
  shape: number[];
}

export class Engine {
  readonly #device: wasm.Device;
  readonly #helpers: readonly Channel<Engine>[];
  readonly #tensors = new Map<number, wasm.Tensor>();
  #nextId = 0;

  constructor(device: wasm.Device, helpers: readonly Channel<Engine>[] = []) {
    this.#device = device;
    this.#helpers = helpers;
  }

  upload({ values, shape }: Data): Handle {
    return this.#hold(wasm.Tensor.upload(this.#device, values, shape));
  }

  async apply(operation: Operation, ids: number[]): Promise<Handle> {
    const inputs = ids.map((id) => this.#tensors.get(id)!);
    const shapes = inputs.map((input) => [...input.shape()]);
    const plan = split(operation, shapes, this.#helpers.length + 1);
    if (plan) {
      const helpers = this.#helpers.slice(0, plan.pieces - 1).map(
        (helper): Helper =>
          (operation, inputs) =>
            helper.call("compute", operation, inputs),
      );
      try {
        return this.#hold(await spread(this.#device, operation, inputs, plan.cut, helpers));
      } catch (thrown) {
        // In one piece it needs less memory, and an error names the shapes that the caller knows.
        if (thrown instanceof WebAssembly.RuntimeError) throw thrown;
      }
    }
    return this.#hold(run(operation, inputs));
  }

  /** A piece of another engine's operation. */
  compute(operation: Operation, inputs: Data[]): Promise<Data> {
    return withTemporaries((keep) => {
      const upload = ({ values, shape }: Data) =>
        keep(wasm.Tensor.upload(this.#device, values, shape));
      return download(keep(run(operation, inputs.map(upload))));
    });
  }

  read(id: number): Promise<Data> {
    return download(this.#tensors.get(id)!);
  }

  release(id: number): void {
    this.#tensors.get(id)?.free();
    this.#tensors.delete(id);
  }

  memoryStats(): MemoryStats {
    return this.#device.memoryStats();
  }

  setMemoryBudget(bytes: number | undefined): void {
    this.#device.setMemoryBudget(bytes);
  }

  async trim(): Promise<void> {
    this.#device.trim();
    await Promise.all(this.#helpers.map((helper) => helper.call("trim")));
  }

  sync(): Promise<void> {
    return this.#device.sync();
  }

  destroy(): void {
    for (const id of this.#tensors.keys()) this.release(id);
    this.#device.destroy();
    this.#device.free();
  }

  #hold(tensor: wasm.Tensor): Handle {
    this.#tensors.set(this.#nextId, tensor);
    return { id: this.#nextId++, shape: [...tensor.shape()] };
  }
}
