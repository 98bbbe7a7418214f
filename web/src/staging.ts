// The arrays that carry values between threads. A new one costs a page fault for every 4 KiB, which
// takes longer than filling it, so they come back and are used again.

import { KernelError } from "./errors.js";

const MOST_KEPT_BYTES = 64 << 20;
const MOST_KEPT_ARRAYS = 32;

export function allocate(length: number): Uint8Array {
  try {
    return new Uint8Array(length);
  } catch {
    throw new KernelError("OutOfMemory", `there is no room for an array of ${length} bytes`);
  }
}

export class Staging {
  /** The newest first. */
  #spares: ArrayBufferLike[] = [];

  /** An array with any values. */
  take(length: number): Uint8Array {
    const fits = ({ byteLength }: ArrayBufferLike) =>
      byteLength >= length && byteLength <= 2 * length;
    const index = this.#spares.findIndex(fits);
    return index < 0
      ? allocate(length)
      : new Uint8Array(this.#spares.splice(index, 1)[0]!, 0, length);
  }

  giveBack({ buffer }: Uint8Array): void {
    if (buffer.byteLength > MOST_KEPT_BYTES) return;
    let bytes = 0;
    const newest = [buffer, ...this.#spares].slice(0, MOST_KEPT_ARRAYS);
    this.#spares = newest.filter((spare) => (bytes += spare.byteLength) <= MOST_KEPT_BYTES);
  }

  clear(): void {
    this.#spares = [];
  }
}
