// Adds the parts of the library to this thread's WebAssembly instance.

import * as wasm from "./wasm/kernels.js";
import { shared } from "./wasm/loaders.js";

/** A part's code and data, by name. Several parts may have the same chunk. */
export type Chunks = Record<string, WebAssembly.Module>;

/** A second instance of a chunk would overwrite the data that the first has changed. */
const instances = new Map<string, Promise<unknown>>();
const parts = new Map<string, wasm.Part>();

export async function link(part: string, chunks: Chunks): Promise<void> {
  const instantiate = ([name, chunk]: [string, WebAssembly.Module]) => {
    const instance =
      instances.get(name) ?? WebAssembly.instantiate(chunk, { __wasm_split: shared });
    instances.set(name, instance);
    return instance;
  };
  await Promise.all(Object.entries(chunks).map(instantiate));
  if (!parts.has(part)) parts.set(part, await wasm.Part.open(part));
}

/** It must have been linked, unless it is the core. */
export function linked(part: string): wasm.Part {
  if (part === "core" && !parts.has(part)) parts.set(part, wasm.Part.core());
  return parts.get(part)!;
}
