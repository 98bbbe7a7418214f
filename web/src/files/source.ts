// Gets a file from wherever a page has it, as a `Blob`, which a browser may keep on disk.

import type { Arguments } from "../arguments.js";
import { KernelError, messageOf } from "../errors.js";

/** A file's address, a response with it, or its contents. A `File` is a `Blob`. */
export type FileSource = string | URL | Response | Blob | ArrayBuffer | Uint8Array;

/** How far a download has come, in bytes. */
export interface Progress {
  readonly loaded: number;
  /** `undefined` if the server did not say. */
  readonly total: number | undefined;
}

export interface FileOptions {
  /** Is called as the bytes of a download arrive. */
  onProgress?: ((progress: Progress) => void) | undefined;
  /** Stops the download. */
  signal?: AbortSignal | undefined;
}

export function nameOf(source: FileSource): string {
  const address = source instanceof Response ? source.url : source;
  // The query of a signed address is a secret.
  if (typeof address === "string" || address instanceof URL) {
    return String(address).replace(/[?#].*/s, "") || "the file";
  }
  return "name" in address ? String(address.name) : "the file";
}

export async function toBlob(
  check: Arguments,
  source: FileSource,
  options: FileOptions,
): Promise<Blob> {
  if (source instanceof Blob) return source;
  if (source instanceof ArrayBuffer || source instanceof Uint8Array)
    return new Blob([source as BlobPart]);
  if (typeof source !== "string" && !(source instanceof URL) && !(source instanceof Response)) {
    check.expected("source", "an address, a Response, a Blob or bytes", source);
  }
  if (options.onProgress !== undefined && typeof options.onProgress !== "function") {
    check.expected("onProgress", "a function", options.onProgress);
  }
  try {
    const signal = options.signal ?? null;
    return await receive(
      source instanceof Response ? source : await fetch(source, { signal }),
      options,
    );
  } catch (thrown) {
    const [name, cause] = [nameOf(source), messageOf(thrown)];
    throw new KernelError(
      "Download",
      `${name} did not load: ${cause.replace(String(source), () => name)}`,
    );
  }
}

function receive(response: Response, { onProgress, signal }: FileOptions): Promise<Blob> {
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const stated = Number(response.headers.get("Content-Length"));
  let loaded = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, stream) {
      loaded += bytes.length;
      // The stated length may be that of the compressed bytes.
      onProgress?.({ loaded, total: stated >= loaded ? stated : undefined });
      stream.enqueue(bytes);
    },
  });
  return new Response(response.body?.pipeThrough(counter, signal && { signal })).blob();
}
