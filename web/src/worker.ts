// What each Web Worker runs: an engine on the CPU device.

import { Channel, serve } from "./channel.js";
import { Engine } from "./engine.js";
import { load } from "./module.js";
import { Placement } from "./placement.js";
import { type Helper, Team } from "./team.js";
import * as wasm from "./wasm/kernels.js";

/** A worker's first and only message. It answers with an empty one when it is ready. */
export interface Start {
  module: WebAssembly.Module;
  /** Where its calls come from. */
  port: MessagePort;
  helpers: MessagePort[];
}

async function start({ module, port, helpers }: Start): Promise<void> {
  await load(module);
  const team = new Team(helpers.map(Channel.through<Helper>));
  serve(port, new Engine(new Placement(wasm.Device.cpu()), team));
  postMessage(undefined);
}

// Unlike a rejection, a reported error reaches the thread that started this one.
onmessage = ({ data }: MessageEvent<Start>) => start(data).catch(reportError);
