// Downloads and compiles the parts of the library, on the thread that opened the device.
//
// The files are scripts that hold gzipped WebAssembly, since every bundler and Node can follow an
// `import()`. Workers are sent the compiled chunks: some bundlers allow a worker no `import()`.

import { KernelError, messageOf } from "./errors.js";
import { CHUNKS, FILES, PARTS } from "./generated/parts.js";
import type { Chunks } from "./link.js";

const compiled = new Map<string, Promise<Chunks>>();

/** Compiles each chunk in a file. */
async function compile(file: string, base64: string): Promise<Chunks> {
  const text = atob(base64);
  const zipped = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const chunks = Object.entries(CHUNKS)
    .filter(([, [holder]]) => holder === file)
    .map(async ([name, [, start, end]]) => [
      name,
      await WebAssembly.compile(bytes.subarray(start, end)),
    ]);
  return Object.fromEntries(await Promise.all(chunks));
}

async function chunkNamed(name: string): Promise<[string, WebAssembly.Module]> {
  const [file] = CHUNKS[name]!;
  const { default: base64 } = await FILES[file]!();
  if (!compiled.has(file)) compiled.set(file, compile(file, base64));
  return [name, (await compiled.get(file)!)[name]!];
}

export async function downloadPart(part: string): Promise<Chunks> {
  try {
    return Object.fromEntries(await Promise.all(PARTS[part]!.map(chunkNamed)));
  } catch (thrown) {
    const message = `the package's code for ${part} did not load: ${messageOf(thrown)}`;
    throw new KernelError("Download", message);
  }
}
