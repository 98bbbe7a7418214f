// Decides where each tensor lives. Beside a GPU, small tensors stay on WebAssembly until they meet
// large work, since reading a result back from the GPU takes longer than computing it here.

import { type Inputs, type Operation, mapInputs, run, shapeOf, upload } from "./compute.js";
import type { MemoryStats } from "./description.js";
import { type Data, lengthOf } from "./elements.js";
import { toKernelError } from "./errors.js";
import type * as wasm from "./wasm/kernels.js";

/** The most elements of a small tensor. docs/performance.md has the measured crossover. */
export const SMALL = 128 * 128;

/** What a small operation may allocate. One with a large result, such as an outer sum, stops early. */
const SCRATCH_BYTES = 64 * SMALL;

/** A value on the main device, on the one for small tensors, or on both. It never changes. */
export interface Placed {
  main?: wasm.Value;
  small?: wasm.Value;
}

const isSmall = (value: wasm.Value) => value.isPlain() && lengthOf(shapeOf(value)) <= SMALL;

export class Placement {
  readonly main: wasm.Device;
  readonly #small: wasm.Device | undefined;
  #budget: number | undefined;
  #hasFailed = false;

  constructor(main: wasm.Device, small?: wasm.Device) {
    this.main = main;
    this.#small = small;
  }

  get devices(): wasm.Device[] {
    return this.#small ? [this.main, this.#small] : [this.main];
  }

  upload(data: Data): Placed {
    const small = lengthOf(data.shape) <= SMALL && this.#trySmall((device) => upload(device, data));
    return small ? { small } : { main: upload(this.#readyMain(), data) };
  }

  run(operation: Operation, inputs: Inputs<Placed>): Placed[] {
    const isCandidate =
      this.#small &&
      Object.values(inputs).every(({ small }) => small) &&
      !Object.values(operation.settings).some((setting) => setting instanceof Uint8Array);
    if (isCandidate) {
      const copies = mapInputs(inputs, ({ small }) => small!);
      const results = this.#trySmall((device) => run(device, operation, copies));
      if (results?.every(isSmall)) return results.map((small) => ({ small }));
      results?.forEach((result) => result.free());
    }
    const copies = mapInputs(inputs, (input) => this.#onMain(input));
    return run(this.#readyMain(), operation, copies).map((main) => ({ main }));
  }

  /** The copy that is quicker to read. */
  nearest(placed: Placed): wasm.Value {
    if (!placed.small || this.#hasFailed) return this.#onMain(placed);
    // A read may convert the tensor, which is no reason to refuse it.
    this.#small!.setMemoryBudget(undefined);
    return placed.small;
  }

  /** Once the main device has failed, all work goes to it, so that each call reports the failure. */
  noteFailure(thrown: unknown): void {
    const { kind } = toKernelError(thrown);
    this.#hasFailed ||= kind === "DeviceLost" || kind === "Driver" || kind === "Compilation";
  }

  setMemoryBudget(bytes: number | undefined): void {
    this.#budget = bytes;
    this.main.setMemoryBudget(bytes);
  }

  memoryStats(): MemoryStats {
    const stats = { ...this.main.memoryStats(), budgetBytes: this.#budget };
    const small = this.#small?.memoryStats();
    for (const key of ["liveBytes", "pooledBytes", "peakBytes", "hits", "allocations"] as const) {
      stats[key] += small?.[key] ?? 0;
    }
    return stats;
  }

  #onMain(placed: Placed): wasm.Value {
    return (placed.main ??= placed.small!.copyTo(this.#readyMain()));
  }

  /** The two devices share one budget. */
  #leftBy(other: wasm.Device): number {
    return this.#budget === undefined ? Infinity : Math.max(0, this.#budget - other.liveBytes());
  }

  #readyMain(): wasm.Device {
    if (this.#small && this.#budget !== undefined) {
      this.main.setMemoryBudget(this.#leftBy(this.#small));
    }
    return this.main;
  }

  /** Whatever fails here is tried on the main device, whose error is the one to report. */
  #trySmall<T>(work: (device: wasm.Device) => T): T | undefined {
    const device = this.#small;
    if (!device || this.#hasFailed) return undefined;
    device.setMemoryBudget(Math.min(device.liveBytes() + SCRATCH_BYTES, this.#leftBy(this.main)));
    try {
      return work(device);
    } catch (thrown) {
      if (thrown instanceof WebAssembly.RuntimeError) throw thrown;
      return undefined;
    }
  }
}
