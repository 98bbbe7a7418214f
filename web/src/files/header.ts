// What the header of a file of weights says, in either format.

import type { DType, Quantization } from "../generated/choices.js";

/** A tensor in a file. */
export interface TensorInfo {
  /** With the innermost axis last, as in PyTorch. */
  readonly shape: readonly number[];
  /** The type as the format names it, such as `"BF16"` or `"Q4_K"`. */
  readonly type: string;
}

/** How the bytes of a tensor are loaded. */
export type Encoding =
  | { dtype: DType | "int64" | "float64" }
  | { blocks: Quantization }
  /** A weight that the Rust library quantised, with the shape of its words. */
  | { description: string; words: readonly number[] };

/** A tensor that is known to lie within the file. */
export interface Entry extends TensorInfo {
  /** None, for a type that the library does not have. */
  encoding: Encoding | undefined;
  start: number;
  end: number;
}

export interface Header {
  format: "safetensors" | "gguf";
  metadata: Map<string, unknown>;
  entries: Map<string, Entry>;
}

/** What is wrong with a file. The file's name is added later. */
export class Damage extends Error {}

export function truncated(file: Blob, needed: number): Damage {
  return new Damage(
    `it is truncated to ${file.size} bytes of at least ${needed}: download it again`,
  );
}

export async function bytesAt(file: Blob, start: number, end: number): Promise<ArrayBuffer> {
  if (end > file.size) throw truncated(file, end);
  return file.slice(start, end).arrayBuffer();
}

/** Each tensor must lie in the file, apart from the others. */
export function checkRanges(file: Blob, entries: Map<string, Entry>): void {
  const inOrder = [...entries].sort(([, a], [, b]) => a.start - b.start || a.end - b.end);
  for (const [index, [name, { end }]] of inOrder.entries()) {
    const [next, { start } = { start: Infinity }] = inOrder[index + 1] ?? [];
    if (end > start) throw new Damage(`\`${name}\` and \`${next}\` overlap`);
  }
  const end = inOrder.at(-1)?.[1].end ?? 0;
  if (end > file.size) throw truncated(file, end);
}
