// Decides where each tensor lives. Beside a GPU, small tensors stay on WebAssembly until they meet
// large work, since reading a result back from the GPU takes longer than computing it here.

import { type Inputs, type Operation, mapInputs, run, shapeOf, upload } from "./compute.js";
import type { MemoryStats } from "./description.js";
import { type Data, lengthOf } from "./elements.js";
import { KernelError, isTrap, toKernelError } from "./errors.js";
import { multiplyAddsOf } from "./split.js";
import type * as wasm from "./wasm/kernels.js";

/** The most elements of a small tensor. docs/performance.md has the measured crossover. */
const SMALL = 128 * 128;

/** What a small operation may allocate. One with a large result, such as an outer sum, stops early. */
const SCRATCH_BYTES = 32 * SMALL;

/** The multiply-adds of a small operation, which holds up the calling thread. */
const MOST_WORK = 128 ** 3;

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
      !Object.values(operation.settings).some((setting) => setting instanceof Uint8Array) &&
      multiplyAddsOf(operation, () => mapInputs(inputs, ({ small }) => shapeOf(small!))) <=
        MOST_WORK;
    if (isCandidate) {
      const copies = mapInputs(inputs, ({ small }) => small!);
      const results = this.#trySmall((device) => run(device, operation, copies));
      if (results?.every(isSmall)) return results.map((small) => ({ small }));
      results?.forEach((result) => result.free());
    }
    const fresh = Object.values(inputs).filter(({ main }) => !main);
    try {
      const copies = mapInputs(inputs, (input) => this.#onMain(input));
      return run(this.#readyMain(), operation, copies).map((main) => ({ main }));
    } catch (thrown) {
      // A call that fails leaves nothing behind.
      for (const input of isTrap(thrown) ? [] : fresh) {
        input.main?.free();
        delete input.main;
      }
      throw thrown;
    }
  }

  /** The copy that is quicker to read. */
  nearest(placed: Placed): wasm.Value {
    if (!placed.small || this.#hasFailed) return this.#onMain(placed);
    // A read may convert the tensor, which is no reason to refuse it.
    this.#small!.setMemoryBudget(undefined);
    return placed.small;
  }

  /** Takes note of a call's error, and gives the one to report. */
  explain(error: KernelError): KernelError {
    const { kind, message } = error;
    // From now on all work goes to the main device, so that each call reports its failure.
    this.#hasFailed ||= kind === "DeviceLost" || kind === "Driver" || kind === "Compilation";
    if (kind !== "OutOfMemory" || !this.#small || this.#budget === undefined) return error;
    const rest = `small tensors in WebAssembly take ${this.#small.liveBytes()} bytes`;
    return new KernelError(
      kind,
      `${message}, on the GPU; of the whole budget of ${this.#budget}, ${rest}`,
    );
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

  /** Work that does not fit here is left to the main device. */
  #trySmall<T>(work: (device: wasm.Device) => T): T | undefined {
    const device = this.#small;
    if (!device || this.#hasFailed) return undefined;
    device.setMemoryBudget(Math.min(device.liveBytes() + SCRATCH_BYTES, this.#leftBy(this.main)));
    try {
      return work(device);
    } catch (thrown) {
      if (isTrap(thrown) || toKernelError(thrown).kind === "InvalidArgument") throw thrown;
      return undefined;
    }
  }
}
