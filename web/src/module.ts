// The WebAssembly module: compiling it, starting it, and calling into it.

import { KernelError, isTrap, messageOf, toKernelError } from "./errors.js";
import start from "./wasm/kernels.js";
import { shared } from "./wasm/loaders.js";

/** The file `kernels_bg.wasm`: its address, its bytes, or its compiled form. */
export type WasmSource = string | URL | BufferSource | WebAssembly.Module;

let loading: Promise<WebAssembly.Module> | undefined;
let trap: KernelError | undefined;

async function compile(source: WasmSource): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  if (typeof source !== "string" && !(source instanceof URL)) return WebAssembly.compile(source);
  const response = await fetch(source);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const canStream = response.headers.get("Content-Type") === "application/wasm";
  return canStream
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

/** Starts the module on this thread, once. After a failure, the next call tries again. */
export function load(
  source: WasmSource = new URL("./wasm/kernels_bg.wasm", import.meta.url),
): Promise<WebAssembly.Module> {
  loading ??= compile(source)
    .then(async (module) => {
      Object.assign(shared, await start({ module_or_path: module }));
      return module;
    })
    .catch((thrown: unknown) => {
      loading = undefined;
      const from = typeof source === "string" || source instanceof URL ? ` from ${source}` : "";
      const advice = "the option `wasm` takes the address or the bytes of kernels_bg.wasm";
      const message = `the WebAssembly did not load${from}: ${messageOf(thrown)}; ${advice}`;
      throw new KernelError("NoDevice", message);
    });
  return loading;
}

/** Runs code that enters the module. A trap leaves it in no known state, so none follows one. */
export async function guarded<T>(enter: () => T): Promise<Awaited<T>> {
  if (trap) throw trap;
  try {
    return await enter();
  } catch (thrown) {
    if (!isTrap(thrown)) throw toKernelError(thrown);
    trap = new KernelError("DeviceLost", `the WebAssembly has stopped: ${thrown.message}`);
    throw trap;
  }
}
