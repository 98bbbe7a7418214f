// Whether an operation is worth cutting into pieces for several workers, and where.

import type { Inputs, Operation } from "./compute.js";
import { type Shape, lengthOf } from "./elements.js";

/** A way to cut. Axes are negative: they count from the last, as broadcasting does. */
export interface Cut {
  /** For each input, the axis to cut, or none if every piece needs all of it. */
  inputs: Inputs<number | undefined>;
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

type Shapes = Inputs<Shape | undefined>;

/** The parts that `jobOf` has operations of. */
export const PARTS_THAT_SPLIT = ["matmul", "attention"];

// Costs, in the time of one multiply-add: of passing a value to a worker or back, and of a message.
const COPY = 25;
const MESSAGE = 2e6;

const sizeAt = (shape: Shape, axis: number) => shape.at(axis) ?? 1;
const axesBefore = (axis: number, rank: number) =>
  Array.from({ length: Math.max(0, rank + axis) }, (_, index) => index - rank);

/** The axis to cut of each input that broadcasts to `size` there. Nothing, if one does not. */
function broadcasting(shapes: Shapes, axis: number, size: number): Cut["inputs"] | undefined {
  const sizes = Object.entries(shapes).map(
    ([name, own = []]) => [name, sizeAt(own, axis)] as const,
  );
  if (sizes.some(([, own]) => own !== size && own !== 1)) return undefined;
  return Object.fromEntries(sizes.map(([name, own]) => [name, own > 1 ? axis : undefined]));
}

function matmul({ a = [], b = [] }: Shapes): Job | undefined {
  if (a.length < 2 || b.length < 2) return undefined;
  const [rows, columns] = [sizeAt(a, -2), sizeAt(b, -1)];
  const cuts: Cut[] = [];
  let outputLength = rows * columns;
  for (const axis of axesBefore(-2, Math.max(a.length, b.length))) {
    const slices = Math.max(sizeAt(a, axis), sizeAt(b, axis));
    const inputs = broadcasting({ a, b }, axis, slices);
    if (!inputs) return undefined;
    cuts.push({ inputs, output: axis, slices });
    outputLength *= slices;
  }
  cuts.push({ inputs: { a: -2 }, output: -2, slices: rows });
  cuts.push({ inputs: { b: -1 }, output: -1, slices: columns });
  return { multiplyAdds: outputLength * sizeAt(a, -1), outputLength, cuts };
}

/** `b` is LoRA's second matrix. */
function linear({ x = [], weight = [], bias, addend, b }: Shapes): Job | undefined {
  const columns = sizeAt(weight, -2);
  if (b && (b.length !== 2 || b[0] !== columns)) return undefined;
  const cuts: Cut[] = [];
  for (const axis of [...axesBefore(-1, x.length), -1]) {
    const slices = axis === -1 ? columns : sizeAt(x, axis);
    const added = broadcasting({ bias, addend }, axis, slices);
    if (!added) return undefined;
    const operands = axis === -1 ? { weight: -2, b: -2 } : { x: axis };
    cuts.push({ inputs: { ...operands, ...added }, output: axis, slices });
  }
  const outputLength = lengthOf(x.slice(0, -1)) * columns;
  return { multiplyAdds: outputLength * sizeAt(x, -1), outputLength, cuts };
}

function attention(shapes: Shapes, { causal, slidingWindow }: Operation["settings"]): Job {
  const { q = [], k = [], v = [], mask, additiveMask, lengths } = shapes;
  const cuts: Cut[] = [];
  const add = (axis: number, ofKeys: number | undefined, slices: number, others = {}) => {
    const masks = broadcasting({ mask, additiveMask }, axis, sizeAt(q, axis));
    if (!masks || sizeAt(q, axis) % slices !== 0) return;
    if (ofKeys && (sizeAt(k, axis) !== slices || sizeAt(v, axis) !== slices)) return;
    const inputs = { q: axis, k: ofKeys, v: ofKeys, ...masks, ...others };
    cuts.push({ inputs, output: axis, slices });
  };
  if (!lengths || lengths.at(-1) === sizeAt(q, -4)) add(-4, -4, sizeAt(q, -4), { lengths: -1 });
  add(-3, -3, sizeAt(k, -3));
  // What a causal query sees depends on its position among the others.
  if (!causal && slidingWindow === undefined) add(-2, undefined, sizeAt(q, -2));
  const queries = lengthOf(q.slice(0, -1));
  const keys = Math.min(sizeAt(k, -2), Number(slidingWindow ?? Infinity));
  const multiplyAdds = queries * keys * (sizeAt(q, -1) + sizeAt(v, -1));
  return { multiplyAdds, outputLength: queries * sizeAt(v, -1), cuts };
}

function jobOf({ name, settings }: Operation, shapes: Shapes): Job | undefined {
  switch (name) {
    case "matmul":
      return matmul(shapes);
    case "linear":
    case "lora":
      return linear(shapes);
    case "attention":
      return attention(shapes, settings);
    default:
      // Most others take about as long as copying their inputs would.
      return undefined;
  }
}

/** Roughly, and 0 for an operation that only passes over its inputs. */
export function multiplyAddsOf(operation: Operation, shapesOf: () => Shapes): number {
  if (PARTS_THAT_SPLIT.includes(operation.part))
    return jobOf(operation, shapesOf())?.multiplyAdds ?? 0;
  if (operation.part !== "convolution") return 0;
  const { x = [], weight = [] } = shapesOf();
  return (lengthOf(x) * lengthOf(weight)) / (x.at(1 - weight.length) || 1);
}

/** The quickest cut and number of pieces, unless one worker alone is quicker. */
export function split(
  operation: Operation,
  shapes: Inputs<Shape>,
  workers: number,
): Plan | undefined {
  const job = jobOf(operation, shapes);
  if (!job) return undefined;
  let [best, shortest] = [undefined as Plan | undefined, job.multiplyAdds];
  for (const cut of job.cuts) {
    for (let pieces = 2; pieces <= Math.min(workers, cut.slices); pieces++) {
      const share = Math.ceil(cut.slices / pieces) / cut.slices;
      const copied = Object.entries(shapes).reduce(
        (sum, [name, shape]) => sum + lengthOf(shape) * (cut.inputs[name] ? share : 1),
        job.outputLength * share,
      );
      const time = job.multiplyAdds * share + (pieces - 1) * (COPY * copied + MESSAGE);
      if (time < shortest)
        [best, shortest] = [{ cut, pieces, outputLength: job.outputLength }, time];
    }
  }
  return best;
}
