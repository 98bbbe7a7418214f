// What the benchmark runs, each with the right value of any one element of its result.

import { type Tensor, add, attention, layerNorm, matmul, softmax } from "kernels-web";

export interface Workload {
  name: string;
  shapes: number[][];
  run(...inputs: Tensor[]): Promise<Tensor>;
  expected(index: number, ...inputs: Float32Array[]): number;
  /** Floating-point operations or bytes. */
  work: number;
  unit: "GFLOP/s" | "GB/s";
}

function sum(length: number, term: (index: number) => number): number {
  let total = 0;
  for (let index = 0; index < length; index++) total += term(index);
  return total;
}

const rowOf = (x: Float32Array, index: number, width: number) =>
  x.subarray(index - (index % width)).subarray(0, width);

export function product(size: number, batch = 1): Workload {
  const shape = [batch, size, size];
  return {
    name: `matmul, ${batch > 1 ? `${batch} × ` : ""}${size}³`,
    shapes: [shape, shape],
    run: matmul,
    expected(index, a, b) {
      const [row, top] = [rowOf(a, index, size), index - (index % size ** 2) + (index % size)];
      return sum(size, (k) => row[k]! * b[top + k * size]!);
    },
    work: 2 * batch * size ** 3,
    unit: "GFLOP/s",
  };
}

function selfAttention(heads: number, tokens: number, dim: number): Workload {
  const shape = [1, heads, tokens, dim];
  return {
    name: `attention, ${heads} × ${tokens} × ${dim}`,
    shapes: [shape, shape, shape],
    run: (q, k, v) => attention(q, k, v),
    expected(index, q, k, v) {
      const [query, head] = [rowOf(q, index, dim), index - (index % (tokens * dim))];
      const weight = (key: number) =>
        Math.exp(sum(dim, (i) => query[i]! * k[head + key * dim + i]!) / Math.sqrt(dim));
      const value = (key: number) => v[head + key * dim + (index % dim)]!;
      return sum(tokens, (key) => weight(key) * value(key)) / sum(tokens, weight);
    },
    work: 4 * heads * tokens ** 2 * dim,
    unit: "GFLOP/s",
  };
}

const SIDE = 1024;
const SQUARE = [SIDE, SIDE];
const BYTES = 4 * SIDE * SIDE;

export const WORKLOADS: Workload[] = [
  product(512),
  selfAttention(8, 256, 64),
  {
    name: `softmax, ${SIDE}²`,
    shapes: [SQUARE],
    run: (x) => softmax(x),
    expected(index, x) {
      const row = rowOf(x, index, SIDE);
      return Math.exp(x[index]!) / sum(SIDE, (i) => Math.exp(row[i]!));
    },
    work: 2 * BYTES,
    unit: "GB/s",
  },
  {
    name: `layer norm, ${SIDE}²`,
    shapes: [SQUARE, [SIDE], [SIDE]],
    run: (x, weight, bias) => layerNorm(x, weight, bias, 1e-5),
    expected(index, x, weight, bias) {
      const row = rowOf(x, index, SIDE);
      const mean = sum(SIDE, (i) => row[i]!) / SIDE;
      const deviation = Math.sqrt(sum(SIDE, (i) => (row[i]! - mean) ** 2) / SIDE + 1e-5);
      return ((x[index]! - mean) / deviation) * weight[index % SIDE]! + bias[index % SIDE]!;
    },
    work: 2 * BYTES,
    unit: "GB/s",
  },
  {
    name: `add, ${SIDE}²`,
    shapes: [SQUARE, SQUARE],
    run: add,
    expected: (index, a, b) => a[index]! + b[index]!,
    work: 3 * BYTES,
    unit: "GB/s",
  },
];
