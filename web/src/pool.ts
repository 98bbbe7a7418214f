// The CPU backend's Web Workers. The first holds the tensors, and hands pieces to the others.

import { Channel } from "./channel.js";
import type { Engine } from "./engine.js";
import { KernelError } from "./errors.js";
import type { Start } from "./worker.js";

export interface Pool {
  engine: Channel<Engine>;
  stop(): void;
}

/** Stops the workers when the device and its tensors, which hold the channel, have been collected. */
const forgotten = new FinalizationRegistry<() => void>((stop) => stop());

export async function startPool(module: WebAssembly.Module, size: number): Promise<Pool> {
  const workers: Worker[] = [];
  const stop = () => workers.forEach((worker) => worker.terminate());
  const home = new MessageChannel();
  const helpers = Array.from({ length: size - 1 }, () => new MessageChannel());
  const engine = Channel.through<Engine>(home.port1);
  const unlessForgotten = new WeakRef(engine);
  forgotten.register(engine, stop);

  const spawn = (port: MessagePort, helpers: MessagePort[]) =>
    new Promise((resolve, reject) => {
      // Bundlers look for exactly this expression.
      const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
      workers.push(worker);
      worker.onmessage = resolve;
      worker.onerror = (event) => {
        event.preventDefault();
        const problem = event.message || "its script did not load";
        reject(new Error(problem));
        unlessForgotten
          .deref()
          ?.close(new KernelError("DeviceLost", `a worker has failed: ${problem}`));
        stop();
      };
      worker.postMessage({ module, port, helpers } satisfies Start, [port, ...helpers]);
    });

  try {
    const toHelpers = helpers.map(({ port1 }) => port1);
    await Promise.all([
      spawn(home.port2, toHelpers),
      ...helpers.map(({ port2 }) => spawn(port2, [])),
    ]);
  } catch (thrown) {
    stop();
    throw thrown;
  }
  return { engine, stop };
}
