// Wires the first page up.

import type { Device } from "kernels-web";
import start, { Painter, rust, wgsl } from "../wasm/demo.js";
import { highlight } from "./highlight.js";
import { measure } from "./measure.js";
import { describe, element, open, query, show } from "./page.js";
import { animate } from "./picture.js";
import { WORKLOADS } from "./workloads.js";

const button = element<HTMLButtonElement>("#benchmark");
const pause = element<HTMLInputElement>("#pause");

async function benchmark(device: Device): Promise<void> {
  const table = element<HTMLTableSectionElement>("#results");
  table.replaceChildren();
  const where = describe(device);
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
  return drawWith(await Painter.open(query.has("webgpu"))).catch((error: Error) =>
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
