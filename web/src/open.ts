// Choosing a backend.

import { Arguments } from "./arguments.js";
import { Channel } from "./channel.js";
import type { Status } from "./description.js";
import { Device } from "./device.js";
import { Engine } from "./engine.js";
import { messageOf } from "./errors.js";
import { type WasmSource, guarded, load } from "./module.js";
import { Placement } from "./placement.js";
import { startPool } from "./pool.js";
import * as wasm from "./wasm/kernels.js";

const MAX_WORKERS = 64;

/** Past this many, copying the pieces takes most of what another worker would save. */
const MAX_DEFAULT_WORKERS = 8;

export interface DeviceOptions {
  /**
   * `"auto"`, the default, is a hardware GPU if there is one, and otherwise the CPU. Beside a GPU, it
   * computes with small tensors on the calling thread. `"webgpu"` does all work on any adapter, a
   * software one too, and fails without one.
   */
  backend?: "auto" | "webgpu" | "cpu" | undefined;
  /** The CPU backend's Web Workers, from 0 to 64. The default is one a core, up to 8. */
  workers?: number | undefined;
  /** The package's `kernels_bg.wasm`, if it is not beside the scripts. It is loaded only once. */
  wasm?: WasmSource | undefined;
}

function defaultWorkers(): number {
  if (typeof Worker === "undefined") return 0;
  return Math.min(globalThis.navigator?.hardwareConcurrency || 1, MAX_DEFAULT_WORKERS);
}

/** Opens a device. Its `status` says which backend it has, and why. */
export async function openDevice(options: DeviceOptions = {}): Promise<Device> {
  const check = new Arguments("openDevice");
  check.options(options, ["backend", "workers", "wasm"]);
  const wanted = check.choice("backend", options.backend ?? "auto", ["auto", "webgpu", "cpu"]);
  const workers = check.integer("workers", options.workers ?? defaultWorkers(), 0, MAX_WORKERS);

  const module = await load(options.wasm);
  const open = { auto: wasm.Device.best, webgpu: wasm.Device.webgpu, cpu: wasm.Device.cpu };
  const device = await guarded(() => open[wanted]());
  const [adapter, limits] = [device.adapter(), device.limits()];
  const backend = adapter.kind === "cpu" ? "cpu" : "webgpu";
  let status: Status = { backend, reason: device.reason(), workers: 0 };

  if (backend === "cpu" && workers > 0) {
    try {
      const { engine, stop } = await startPool(module, workers);
      device.free();
      return new Device({ status: { ...status, workers }, adapter, limits }, engine, stop);
    } catch (thrown) {
      const reason = `${status.reason}; no worker could start: ${messageOf(thrown)}`;
      status = { ...status, reason };
    }
  }
  const small = wanted === "auto" && backend === "webgpu" ? wasm.Device.cpu() : undefined;
  const engine = Channel.to(new Engine(new Placement(device, small)));
  return new Device({ status, adapter, limits }, engine, () =>
    engine.call("destroy").catch(() => {}),
  );
}
