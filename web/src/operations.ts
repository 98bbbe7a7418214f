// The library's operations. Names, layouts and conventions are PyTorch's, as they are in Rust.

import { Arguments, MAX_SIZE } from "./arguments.js";
import { type Name, type Operation, lengthOf } from "./compute.js";
import { Tensor } from "./tensor.js";

const PUBLIC_NAMES: Partial<Record<Name, string>> = {
  biasedLinear: "linear",
  maskedAttention: "attention",
};

/** `settings` checks the arguments that are not tensors, and lists them as the bindings do. */
async function apply(
  name: Name,
  inputs: Record<string, Tensor>,
  settings: (check: Arguments) => Operation["settings"] = () => [],
): Promise<Tensor> {
  const check = new Arguments(PUBLIC_NAMES[name] ?? name);
  return Tensor.apply(check, { name, settings: settings(check) }, inputs);
}

/** The same values in another shape. One size may be -1, which stands for what is left. */
export const reshape = (x: Tensor, shape: readonly number[]) =>
  apply("reshape", { x }, (check) => {
    const open = Array.isArray(shape) && x instanceof Tensor ? shape.indexOf(-1) : -1;
    if (open < 0) return [check.shape(shape)];
    const sizes = check.shape(shape.map((size, axis) => (axis === open ? 1 : size)));
    const left = x.length / lengthOf(sizes);
    if (!Number.isInteger(left))
      check.refuse(`${x.length} values do not fill [${shape.join(", ")}]`);
    sizes[open] = left;
    return [sizes];
  });

/** A view with two axes swapped. Here and elsewhere, -1 is the last axis. */
export const transpose = (x: Tensor, first: number, second: number) =>
  apply("transpose", { x }, (check) => [check.axis("first", first), check.axis("second", second)]);

/** A view of the `length` slices from `start` along an axis. */
export const narrow = (x: Tensor, axis: number, start: number, length: number) =>
  apply("narrow", { x }, (check) => [
    check.axis("axis", axis),
    check.size("start", start),
    check.size("length", length),
  ]);

/** Joins tensors along an axis. */
export async function concat(parts: readonly Tensor[], axis: number): Promise<Tensor> {
  if (!Array.isArray(parts)) new Arguments("concat").expected("parts", "an array", parts);
  const inputs = Array.from(parts, (part, index) => [`parts[${index}]`, part]);
  return apply("concat", Object.fromEntries(inputs), (check) => [check.axis("axis", axis)]);
}

/** `a + b`, with broadcasting. */
export const add = (a: Tensor, b: Tensor) => apply("add", { a, b });
/** `a - b`, with broadcasting. */
export const sub = (a: Tensor, b: Tensor) => apply("sub", { a, b });
/** `a * b`, with broadcasting. */
export const mul = (a: Tensor, b: Tensor) => apply("mul", { a, b });
/** `a / b`, with broadcasting. */
export const div = (a: Tensor, b: Tensor) => apply("div", { a, b });

/** `max(x, 0)`. */
export const relu = (x: Tensor) => apply("relu", { x });
/** The exact GELU. */
export const gelu = (x: Tensor) => apply("gelu", { x });
/** GELU's approximation by tanh. */
export const geluTanh = (x: Tensor) => apply("geluTanh", { x });
/** `x * sigmoid(x)`. */
export const silu = (x: Tensor) => apply("silu", { x });
/** `1 / (1 + exp(-x))`. */
export const sigmoid = (x: Tensor) => apply("sigmoid", { x });
/** The hyperbolic tangent. */
export const tanh = (x: Tensor) => apply("tanh", { x });

/** Softmax along an axis. */
export const softmax = (x: Tensor, axis = -1) =>
  apply("softmax", { x }, (check) => [check.axis("axis", axis)]);

/** Layer norm over the last axis. */
export const layerNorm = (x: Tensor, weight: Tensor, bias: Tensor, eps = 1e-5) =>
  apply("layerNorm", { x, weight, bias }, (check) => [check.float("eps", eps)]);

/** RMS norm over the last axis. */
export const rmsNorm = (x: Tensor, weight: Tensor, eps = 1e-5) =>
  apply("rmsNorm", { x, weight }, (check) => [check.float("eps", eps)]);

/** The matrix product. Leading axes are batches, and broadcast. Either factor may be a vector. */
export const matmul = (a: Tensor, b: Tensor) => apply("matmul", { a, b });

/** `x · weightᵀ + bias`, with a weight of `[out, in]`. */
export const linear = (x: Tensor, weight: Tensor, bias?: Tensor) =>
  bias === undefined ? apply("linear", { x, weight }) : apply("biasedLinear", { x, weight, bias });

/** `x · weightᵀ + scale · (x · aᵀ) · bᵀ`, with `a` of `[rank, in]` and `b` of `[out, rank]`. */
export const lora = (x: Tensor, weight: Tensor, a: Tensor, b: Tensor, scale: number) =>
  apply("lora", { x, weight, a, b }, (check) => [check.float("scale", scale)]);

export interface RopeOptions {
  /** The base of the frequencies. The default is 10,000. */
  theta?: number | undefined;
  /** The position of the first token. The default is 0. */
  start?: number | undefined;
  /** How many of a head's values turn. The default is all. */
  rotaryDim?: number | undefined;
  /** Pairs neighbours, as GPT-J does. The default pairs the two halves, as Llama does. */
  interleaved?: boolean | undefined;
}

/** Rotary position embedding of `[batch, heads, tokens, dim]`. */
export const rope = (x: Tensor, options: RopeOptions = {}) =>
  apply("rope", { x }, (check) => {
    check.options(options, ["theta", "start", "rotaryDim", "interleaved"]);
    const { theta = 10_000, start = 0, rotaryDim, interleaved = false } = options;
    return [
      check.float("theta", theta),
      check.size("start", start),
      rotaryDim === undefined ? undefined : check.size("rotaryDim", rotaryDim),
      check.flag("interleaved", interleaved),
    ];
  });

export interface AttentionOptions {
  /** A query sees no later key. The last query is at the last key, as decoding needs. */
  causal?: boolean | undefined;
  /** Causal, and a query sees only this many keys, its own included. */
  slidingWindow?: number | undefined;
  /** Multiplies the scores. The default is one over the root of `dim`. */
  scale?: number | undefined;
  /** Is added to the scores, and broadcasts to `[batch, heads, queries, keys]`. */
  additiveMask?: Tensor | undefined;
}

/** Attention over `[batch, heads, tokens, dim]`. Keys and values may have fewer heads. */
export async function attention(
  q: Tensor,
  k: Tensor,
  v: Tensor,
  options: AttentionOptions = {},
): Promise<Tensor> {
  const known = ["causal", "slidingWindow", "scale", "additiveMask"] as const;
  const {
    causal = false,
    slidingWindow,
    scale,
    additiveMask,
  } = new Arguments("attention").options(options, known);
  const settings = (check: Arguments) => {
    const widest = check.flag("causal", causal) ? MAX_SIZE : undefined;
    return [
      slidingWindow === undefined ? widest : check.size("slidingWindow", slidingWindow),
      scale === undefined ? undefined : check.float("scale", scale),
    ];
  };
  return additiveMask === undefined
    ? apply("attention", { q, k, v }, settings)
    : apply("maskedAttention", { q, k, v, additiveMask }, settings);
}
