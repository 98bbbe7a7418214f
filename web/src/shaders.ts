// The library's WGSL. Each text is a module of its own, fetched when it is asked for.

import { list } from "./wasm/shaders.js";

/** One of the library's kernels, for one set of types and constants. */
export interface Shader {
  readonly name: string;
  /** What a device needs for it, named as in `Adapter.features`. */
  readonly features: readonly string[];
  readonly workgroupSize: readonly [number, number, number];
  readonly sharedBytes: number;
  /** The source. Its entry point is `main`. */
  wgsl(): Promise<string>;
}

/** Every shader of the library. */
export const shaders: readonly Shader[] = list;
