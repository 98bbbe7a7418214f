// Holds a device and its tensors, on whichever thread computes.

import { type Data, type Operation, download, run, withTemporaries } from "./compute.js";
import type { MemoryStats } from "./description.js";
import { split } from "./split.js";
import { allocate } from "./staging.js";
import { type Helper, type Piece, Team } from "./team.js";
import * as wasm from "./wasm/kernels.js";

/** Names a tensor that an engine holds. */
export interface Handle {
  id: number;
  shape: number[];
}

export class Engine implements Helper {
  readonly #device: wasm.Device;
  readonly #team: Team;
  readonly #tensors = new Map<number, wasm.Tensor>();
  /** A read holds its tensor's memory until it ends. */
  #reads: Promise<unknown> = Promise.resolve();
  #nextId = 0;

  constructor(device: wasm.Device, team = new Team([])) {
    this.#device = device;
    this.#team = team;
  }

  /** Hands the array back too. */
  upload({ values, shape }: Data): [Handle, Float32Array] {
    return [this.#hold(wasm.Tensor.upload(this.#device, values, shape)), values];
  }

  async apply(operation: Operation, ids: number[]): Promise<Handle> {
    const inputs = ids.map((id) => this.#tensors.get(id)!);
    const shapes = inputs.map((input) => [...input.shape()]);
    const plan = split(operation, shapes, this.#team.size);
    if (plan) {
      try {
        return this.#hold(await this.#team.spread(this.#device, operation, inputs, plan));
      } catch (thrown) {
        // In one piece it needs less memory, and an error names the shapes that the caller knows.
        if (thrown instanceof WebAssembly.RuntimeError) throw thrown;
      }
    }
    return this.#hold(run(operation, inputs));
  }

  /** A piece of another engine's operation. */
  compute(piece: Piece): Promise<Piece> {
    return withTemporaries(async (keep) => {
      const upload = ({ values, shape }: Data) =>
        keep(wasm.Tensor.upload(this.#device, values, shape));
      const result = keep(run(piece.operation, piece.inputs.map(upload)));
      return { ...piece, output: await download(result, () => piece.output.values) };
    });
  }

  read(id: number): Promise<Data> {
    const data = download(this.#tensors.get(id)!, allocate);
    this.#reads = Promise.allSettled([this.#reads, data]).then(() => {});
    return data;
  }

  release(id: number): void {
    this.#tensors.get(id)?.free();
    this.#tensors.delete(id);
  }

  async memoryStats(): Promise<MemoryStats> {
    await this.#reads;
    return this.#device.memoryStats();
  }

  setMemoryBudget(bytes: number | undefined): void {
    this.#device.setMemoryBudget(bytes);
  }

  async trim(): Promise<void> {
    await this.#reads;
    this.#device.trim();
    await this.#team.trim();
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
