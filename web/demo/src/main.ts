// Wires the page up. With `?webgpu` in its address, it takes a software adapter too.

import { openDevice } from "kernels-web";
import start, { Painter, rust, wgsl } from "../wasm/demo.js";
import { highlight } from "./highlight.js";
import { measure } from "./measure.js";
import { animate } from "./picture.js";
import { WORKLOADS } from "./workloads.js";

const needsWebgpu = new URLSearchParams(location.search).has("webgpu");
const element = <T extends HTMLElement>(selector: string) => document.querySelector<T>(selector)!;
const show = (selector: string, text: string) => (element(selector).textContent = text);
const button = element<HTMLButtonElement>("#benchmark");

async function benchmark(): Promise<void> {
  const table = element<HTMLTableSectionElement>("#results");
  table.replaceChildren();
  using device = await openDevice({ backend: needsWebgpu ? "webgpu" : "auto" });
  const { backend, workers } = device.status;
  const where = backend === "cpu" ? `the CPU, with ${workers} workers` : device.adapter.name;
  show("#measured", `Measuring on ${where}…`);
  for (const workload of WORKLOADS) {
    const milliseconds = await measure(device, workload);
    const rate = `${(workload.work / milliseconds / 1e6).toFixed(1)} ${workload.unit}`;
    const row = table.insertRow();
    for (const text of [workload.name, `${milliseconds.toFixed(2)} ms`, rate]) {
      row.insertCell().textContent = text;
    }
  }
  show("#measured", `Checked, then measured on ${where}.`);
}

async function draw(): Promise<never> {
  await start();
  element("#rust").append(...highlight(rust()));
  element("#wgsl").append(...highlight(wgsl()));
  const painter = await Painter.open(needsWebgpu);
  show("#device", `Drawn on ${painter.device()}.`);
  const showTime = (milliseconds: number) => show("#rate", `${milliseconds.toFixed(1)} ms a frame`);
  return animate(painter, element("canvas"), () => button.disabled, showTime);
}

button.onclick = async () => {
  button.disabled = true;
  await benchmark().catch((error: Error) => show("#measured", `It failed: ${error.message}`));
  button.disabled = false;
};

draw().catch((error: Error) => show("#device", `The picture has stopped: ${error.message}`));
