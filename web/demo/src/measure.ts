// Checks a workload's result, and then times it.

import type { Device } from "kernels-web";
import type { Workload } from "./workloads.js";

const CHECKED_PLACES = 32;
const SAMPLES = 5;

/** Browsers blur their clocks, and waiting for a GPU takes a while of its own. */
const SHORTEST_SAMPLE_MS = 50;

export function inputsOf({ shapes }: Workload): Float32Array[] {
  const lengths = shapes.map((shape) => shape.reduce((length, size) => length * size));
  return lengths.map((length) => new Float32Array(length).map(() => Math.random() - 0.5));
}

export function check(workload: Workload, inputs: Float32Array[], result: Float32Array): void {
  const places = Array.from({ length: CHECKED_PLACES }, (_, place) =>
    Math.round((place * (result.length - 1)) / (CHECKED_PLACES - 1)),
  );
  const expected = places.map((index) => workload.expected(index, ...inputs));
  const tolerance = 1e-4 * Math.max(...expected.map(Math.abs));
  for (const [place, index] of places.entries()) {
    if (Math.abs(result[index]! - expected[place]!) <= tolerance) continue;
    throw new Error(
      `${workload.name}: element ${index} is ${result[index]}, not ${expected[place]}`,
    );
  }
}

/** The median milliseconds of one run, given a function that makes any number and waits for them. */
export async function time(repeat: (runs: number) => Promise<void>): Promise<number> {
  const times: number[] = [];
  for (let runs = 1; times.length < SAMPLES;) {
    const start = performance.now();
    await repeat(runs);
    const elapsed = performance.now() - start;
    if (elapsed < SHORTEST_SAMPLE_MS && times.length === 0) runs *= 2;
    else times.push(elapsed / runs);
  }
  return times.sort((a, b) => a - b)[SAMPLES >> 1]!;
}

/** The milliseconds of one run, with the inputs on the device and the result left there. */
export async function measure(device: Device, workload: Workload): Promise<number> {
  const values = inputsOf(workload);
  const inputs = await Promise.all(values.map((x, i) => device.tensor(x, workload.shapes[i])));
  try {
    const result = await workload.run(...inputs);
    check(workload, values, await result.toFloat32Array().finally(() => result.release()));
    return await time(async (runs) => {
      for (let run = 0; run < runs; run++) (await workload.run(...inputs)).release();
      await device.sync();
    });
  } finally {
    for (const input of inputs) input.release();
  }
}
