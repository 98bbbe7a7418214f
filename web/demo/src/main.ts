// Wires the page up. With `?webgpu` in its address, it takes a software adapter too.

import { type Device, openDevice } from "kernels-web";
import start, { Painter, rust, wgsl } from "../wasm/demo.js";
import { highlight } from "./highlight.js";
import { measure } from "./measure.js";
import { animate } from "./picture.js";
import { WORKLOADS } from "./workloads.js";

const takesSoftware = new URLSearchParams(location.search).has("webgpu");
const element = <T extends HTMLElement>(selector: string) => document.querySelector<T>(selector)!;
const show = (selector: string, text: string) => (element(selector).textContent = text);
const button = element<HTMLButtonElement>("#benchmark");
const pause = element<HTMLInputElement>("#pause");

function open(): Promise<Device> {
  return takesSoftware ? openDevice({ backend: "webgpu" }).catch(() => openDevice()) : openDevice();
}

async function benchmark(device: Device): Promise<void> {
  const table = element<HTMLTableSectionElement>("#results");
  table.replaceChildren();
  const { backend, workers } = device.status;
  const where = backend === "cpu" ? `WebAssembly, with ${workers} workers` : device.adapter.name;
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
  const shader = element("#wgsl");
  shader.append(...highlight(wgsl()));
  const entry = [...shader.children].find((token) => token.textContent === "@compute");
  shader.scrollTop = (entry as HTMLElement).offsetTop;

  const showTime = (milliseconds: number) => show("#rate", `${milliseconds.toFixed(1)} ms a frame`);
  const drawWith = (painter: Painter) => {
    show("#device", `Drawn on ${painter.device()}.`);
    return animate(painter, element("canvas"), () => pause.checked || button.disabled, showTime);
  };
  return drawWith(await Painter.open(takesSoftware)).catch((error: Error) =>
    drawWith(Painter.fallback(error.message)),
  );
}

pause.checked = matchMedia("(prefers-reduced-motion: reduce)").matches;

button.onclick = async () => {
  button.disabled = true;
  // Not with `using`, which some browsers lack.
  await open()
    .then((device) => benchmark(device).finally(() => device.destroy()))
    .catch((error: Error) => show("#measured", `It failed: ${error.message}`));
  button.disabled = false;
};

draw().catch((error: Error) => show("#device", `The picture has stopped: ${error.message}`));
