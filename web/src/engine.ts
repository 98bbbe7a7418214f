// Holds a device and its tensors, on whichever thread computes.

import { type Inputs, type Operation, mapInputs, read, run, shapeOf } from "./compute.js";
import { upload, withTemporaries } from "./compute.js";
import type { MemoryStats } from "./description.js";
import type { Data } from "./elements.js";
import { isTrap, toKernelError } from "./errors.js";
import type { DType, Quantization } from "./generated/choices.js";
import { type Chunks, link } from "./link.js";
import type { Placed, Placement } from "./placement.js";
import { split } from "./split.js";
import { allocate } from "./staging.js";
import { type Helper, type Piece, Team } from "./team.js";

/** Names and describes a value that an engine holds. */
export interface Handle {
  id: number;
  shape: number[];
  dtype: DType | Quantization;
}

const DEQUANTIZE = { part: "quantization", name: "dequantize", settings: { weight: undefined } };

export class Engine implements Helper {
  readonly #placement: Placement;
  readonly #team: Team;
  readonly #values = new Map<number, Placed>();
  /** A read holds its tensor's memory until it ends. */
  readonly #reads = new Set<Promise<unknown>>();
  #nextId = 0;

  constructor(placement: Placement, team = new Team([])) {
    this.#placement = placement;
    this.#team = team;
  }

  async link(part: string, chunks: Chunks): Promise<void> {
    await Promise.all([link(part, chunks), this.#team.link(part, chunks)]);
  }

  /** Hands the array back too. */
  upload(data: Data): Promise<[Handle, Uint8Array]> {
    return this.#watched(() => [this.#hold(this.#placement.upload(data)), data.bytes]);
  }

  apply(operation: Operation, ids: Inputs<number>): Promise<Handle[]> {
    return this.#watched(async () => {
      const inputs = mapInputs(ids, (id) => this.#values.get(id)!);
      const spread = this.#team.size > 1 && (await this.#spread(operation, inputs));
      const results = spread ? [spread] : this.#placement.run(operation, inputs);
      return results.map((result) => this.#hold(result));
    });
  }

  /** A piece of another engine's operation. */
  compute(piece: Piece): Promise<Piece> {
    return withTemporaries(async (keep) => {
      const device = this.#placement.main;
      const inputs = mapInputs(piece.inputs, (data) => keep(upload(device, data)));
      const result = keep(run(device, piece.operation, inputs)[0]!);
      const room = (length: number) => piece.output.bytes.subarray(0, length);
      return { ...piece, output: await read(result, room) };
    });
  }

  read(id: number, dtype: DType): Promise<Data> {
    const data = this.#watched(() =>
      withTemporaries((keep) => {
        const value = this.#placement.nearest(this.#values.get(id)!);
        if (value.isPlain()) return read(value, allocate, dtype);
        const [plain] = run(this.#placement.main, DEQUANTIZE, { weight: value });
        return read(keep(plain!), allocate, dtype);
      }),
    );
    this.#reads.add(data);
    return data.finally(() => this.#reads.delete(data));
  }

  describe(id: number): Handle {
    const { main, small = main! } = this.#values.get(id)!;
    return { id, shape: shapeOf(small), dtype: small.dtype() as Handle["dtype"] };
  }

  truncate(id: number, length: number): void {
    this.#values.get(id)!.main!.truncate(length);
  }

  release(id: number): void {
    const { main, small } = this.#values.get(id) ?? {};
    main?.free();
    small?.free();
    this.#values.delete(id);
  }

  async memoryStats(): Promise<MemoryStats> {
    if (this.#reads.size > 0) await Promise.allSettled(this.#reads);
    return this.#placement.memoryStats();
  }

  setMemoryBudget(bytes: number | undefined): void {
    this.#placement.setMemoryBudget(bytes);
  }

  async trim(): Promise<void> {
    if (this.#reads.size > 0) await Promise.allSettled(this.#reads);
    for (const device of this.#placement.devices) device.trim();
    await this.#team.trim();
  }

  sync(): Promise<void> {
    return this.#watched(() => this.#placement.main.sync());
  }

  destroy(): void {
    for (const id of this.#values.keys()) this.release(id);
    for (const device of this.#placement.devices) {
      device.destroy();
      device.free();
    }
  }

  /** Shares the operation among the workers, if that pays. */
  async #spread(operation: Operation, placed: Inputs<Placed>): Promise<Placed | undefined> {
    const inputs = mapInputs(placed, ({ main }) => main!);
    const plan = split(operation, mapInputs(inputs, shapeOf), this.#team.size);
    if (!plan || !Object.values(inputs).every((input) => input.isPlain())) return undefined;
    try {
      return { main: await this.#team.spread(this.#placement.main, operation, inputs, plan) };
    } catch (thrown) {
      // In one piece it needs less memory, and an error names the shapes that the caller knows.
      if (isTrap(thrown)) throw thrown;
      return undefined;
    }
  }

  async #watched<T>(work: () => T | Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (thrown) {
      throw isTrap(thrown) ? thrown : this.#placement.explain(toKernelError(thrown));
    }
  }

  #hold(placed: Placed): Handle {
    this.#values.set(this.#nextId, placed);
    return this.describe(this.#nextId++);
  }
}
