// Whether an operation is worth cutting into pieces for several workers, and where.

import { type Operation, type Shape, lengthOf } from "./compute.js";

/** A way to cut. Axes are negative: they count from the last, as broadcasting does. */
export interface Cut {
  /** For each input, the axis to cut, or none if every piece needs all of it. */
  inputs: readonly (number | undefined)[];
  /** Where the results are joined. */
  output: number;
  /** Pieces are whole numbers of these many equal slices. */
  slices: number;
}

export interface Plan {
  cut: Cut;
  pieces: number;
  outputLength: number;
}

interface Job {
  multiplyAdds: number;
  outputLength: number;
  cuts: Cut[];
}

// Costs, in the time of one multiply-add: of passing a value to a worker or back, and of a message.
const COPY = 25;
const MESSAGE = 2e6;

const sizeAt = (shape: Shape, axis: number) => shape.at(axis) ?? 1;
const axesBefore = (axis: number, rank: number) =>
  Array.from({ length: Math.max(0, rank + axis) }, (_, index) => index - rank);

function product([a = [], b = []]: readonly Shape[]): Job | undefined {
  if (a.length < 2 || b.length < 2) return undefined;
  const [rows, columns] = [sizeAt(a, -2), sizeAt(b, -1)];
  const cuts: Cut[] = [];
  let outputLength = rows * columns;
  for (const axis of axesBefore(-2, Math.max(a.length, b.length))) {
    const sizes = [sizeAt(a, axis), sizeAt(b, axis)];
    const slices = Math.max(...sizes);
    if (sizes.some((size) => size !== slices && size !== 1)) return undefined;
    cuts.push({ inputs: sizes.map((size) => (size > 1 ? axis : undefined)), output: axis, slices });
    outputLength *= slices;
  }
  cuts.push({ inputs: [-2], output: -2, slices: rows });
  cuts.push({ inputs: [undefined, -1], output: -1, slices: columns });
  return { multiplyAdds: outputLength * sizeAt(a, -1), outputLength, cuts };
}

/** `ofOutputs` has, for each input after the weight, its axis of outputs if it has one. */
function layer(
  [x = [], weight = [], ...others]: readonly Shape[],
  ofOutputs: readonly (number | undefined)[],
): Job | undefined {
  const columns = sizeAt(weight, -2);
  const fits = (shape: Shape, axis?: number) =>
    !axis || (shape.length === -axis && shape[0] === columns);
  if (!others.every((shape, index) => fits(shape, ofOutputs[index]))) return undefined;
  const cuts = axesBefore(-1, x.length).map((axis): Cut => ({
    inputs: [axis],
    output: axis,
    slices: sizeAt(x, axis),
  }));
  cuts.push({ inputs: [undefined, -2, ...ofOutputs], output: -1, slices: columns });
  const outputLength = lengthOf(x.slice(0, -1)) * columns;
  return { multiplyAdds: outputLength * sizeAt(x, -1), outputLength, cuts };
}

function attention([q = [], k = [], v = [], mask = []]: readonly Shape[], window?: number): Job {
  const cuts: Cut[] = [];
  const add = (axis: number, ofKeys: number | undefined, slices: number) => {
    const [queries, masked] = [sizeAt(q, axis), sizeAt(mask, axis)];
    if (queries % slices !== 0 || (masked !== 1 && masked !== queries)) return;
    if (ofKeys && (sizeAt(k, axis) !== slices || sizeAt(v, axis) !== slices)) return;
    const inputs = [axis, ofKeys, ofKeys, masked === 1 ? undefined : axis];
    cuts.push({ inputs, output: axis, slices });
  };
  add(-4, -4, sizeAt(q, -4));
  add(-3, -3, sizeAt(k, -3));
  // What a causal query sees depends on its position among the others.
  if (window === undefined) add(-2, undefined, sizeAt(q, -2));
  const queries = lengthOf(q.slice(0, -1));
  const keys = Math.min(sizeAt(k, -2), window ?? Infinity);
  const multiplyAdds = queries * keys * (sizeAt(q, -1) + sizeAt(v, -1));
  return { multiplyAdds, outputLength: queries * sizeAt(v, -1), cuts };
}

function jobOf({ name, settings }: Operation, shapes: readonly Shape[]): Job | undefined {
  switch (name) {
    case "matmul":
      return product(shapes);
    case "linear":
    case "biasedLinear":
      return layer(shapes, [-1]);
    case "lora":
      return layer(shapes, [undefined, -2]);
    case "attention":
    case "maskedAttention":
      return attention(shapes, settings[0] as number | undefined);
    default:
      // The others take about as long as copying their inputs would.
      return undefined;
  }
}

/** The quickest cut and number of pieces, unless one worker alone is quicker. */
export function split(
  operation: Operation,
  shapes: readonly Shape[],
  workers: number,
): Plan | undefined {
  const job = jobOf(operation, shapes);
  if (!job) return undefined;
  let [best, shortest] = [undefined as Plan | undefined, job.multiplyAdds];
  for (const cut of job.cuts) {
    for (let pieces = 2; pieces <= Math.min(workers, cut.slices); pieces++) {
      const share = Math.ceil(cut.slices / pieces) / cut.slices;
      const copied = shapes.reduce(
        (sum, shape, input) => sum + lengthOf(shape) * (cut.inputs[input] ? share : 1),
        job.outputLength * share,
      );
      const time = job.multiplyAdds * share + (pieces - 1) * (COPY * copied + MESSAGE);
      if (time < shortest)
        [best, shortest] = [{ cut, pieces, outputLength: job.outputLength }, time];
    }
  }
  return best;
}
