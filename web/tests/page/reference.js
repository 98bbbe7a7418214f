// The operations in plain JavaScript, on `{ values, shape }`.

const lengthOf = (shape) => shape.reduce((length, size) => length * size, 1);
const range = (length) => Array.from({ length }, (_, index) => index);
const sum = (length, term) => range(length).reduce((total, index) => total + term(index), 0);

export function random(...shape) {
  let state = shape.reduce((seed, size) => seed * 31 + size, 7);
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32 - 0.5;
  return { values: new Float32Array(lengthOf(shape)).map(next), shape };
}

/** One element, with broadcasting. */
function at({ values, shape }, ...index) {
  const own = index.slice(index.length - shape.length);
  return values[shape.reduce((place, size, axis) => place * size + (own[axis] % size), 0)];
}

/** Compares up to 200 elements, the first and the last among them, with `expected(...index)`. */
export function compare({ values, shape }, expected) {
  const count = Math.min(200, values.length);
  for (const turn of range(count)) {
    const place = Math.round((turn * (values.length - 1)) / Math.max(1, count - 1));
    const index = shape.map(
      (size, axis) => Math.floor(place / lengthOf(shape.slice(axis + 1))) % size,
    );
    const wanted = expected(...index);
    if (Math.abs(values[place] - wanted) <= 2e-5 * Math.max(1, Math.abs(wanted))) continue;
    throw new Error(`[${index}] of [${shape}] is ${values[place]}, not ${wanted}`);
  }
}

const each =
  (apply) =>
  (...inputs) =>
  (...index) =>
    apply(...inputs.map((x) => at(x, ...index)));
const rowOf = (x, index) => range(x.shape.at(-1)).map((i) => at(x, ...index.slice(0, -1), i));
const mean = (row) => sum(row.length, (i) => row[i]) / row.length;
const logistic = (x) => 1 / (1 + Math.exp(-x));
const density = (x) => Math.exp((-x * x) / 2) / Math.sqrt(2 * Math.PI);

export const add = each((a, b) => a + b);
export const sub = each((a, b) => a - b);
export const mul = each((a, b) => a * b);
export const div = each((a, b) => a / b);
export const relu = each((x) => Math.max(x, 0));
export const sigmoid = each(logistic);
export const silu = each((x) => x * logistic(x));
export const tanh = each(Math.tanh);
export const gelu = each(
  (x) => x * (0.5 + (x / 500) * sum(500, (i) => density((x * (i + 0.5)) / 500))),
);
export const geluTanh = each((x) => x * logistic(Math.sqrt(8 / Math.PI) * (x + 0.044715 * x ** 3)));

export const transpose =
  (x, first, second) =>
  (...index) =>
    at(x, ...index.with(first, index.at(second)).with(second, index.at(first)));
export const narrow =
  (x, axis, start) =>
  (...index) =>
    at(x, ...index.with(axis, index.at(axis) + start));
export const reshape =
  (x, wanted) =>
  (...index) => {
    const shape = wanted.map((size) => (size < 0 ? x.values.length / -lengthOf(wanted) : size));
    return at({ ...x, shape }, ...index);
  };

export const softmax =
  (x, axis = -1) =>
  (...index) =>
    Math.exp(at(x, ...index)) /
    sum(x.shape.at(axis), (i) => Math.exp(at(x, ...index.with(axis, i))));

export const rmsNorm =
  (x, weight, eps = 1e-5) =>
  (...index) =>
    (at(x, ...index) * at(weight, ...index)) /
    Math.sqrt(mean(rowOf(x, index).map((v) => v * v)) + eps);

export const layerNorm =
  (x, weight, bias, eps = 1e-5) =>
  (...index) => {
    const [row, centre] = [rowOf(x, index), mean(rowOf(x, index))];
    const deviation = Math.sqrt(mean(row.map((value) => (value - centre) ** 2)) + eps);
    return ((at(x, ...index) - centre) / deviation) * at(weight, ...index) + at(bias, ...index);
  };

export const matmul =
  (a, b) =>
  (...index) =>
    sum(a.shape.at(-1), (k) => at(a, ...index.with(-1, k)) * at(b, ...index.with(-2, k)));

export const linear =
  (x, weight, bias, { addend } = {}) =>
  (...index) =>
    sum(x.shape.at(-1), (k) => at(x, ...index.with(-1, k)) * at(weight, index.at(-1), k)) +
    (bias ? at(bias, ...index) : 0) +
    (addend ? at(addend, ...index) : 0);

export const lora =
  (x, weight, a, b, scale) =>
  (...index) =>
    linear(x, weight)(...index) +
    scale * sum(a.shape[0], (r) => linear(x, a)(...index.with(-1, r)) * at(b, index.at(-1), r));

export const rope =
  (x, options = {}) =>
  (batch, head, token, i) => {
    const { theta = 10_000, start = 0, rotaryDim = x.shape[3], interleaved } = options;
    const [value, half] = [(i) => at(x, batch, head, token, i), rotaryDim / 2];
    if (i >= rotaryDim) return value(i);
    const [pair, isSecond, gap] = interleaved
      ? [i >> 1, i % 2 === 1, 1]
      : [i % half, i >= half, half];
    const angle = (start + token) * theta ** (-pair / half);
    return (
      value(i) * Math.cos(angle) + (isSecond ? value(i - gap) : -value(i + gap)) * Math.sin(angle)
    );
  };

export const attention =
  (q, k, v, options = {}) =>
  (batch, head, query, i) => {
    const [, heads, queries, dim] = q.shape;
    const { causal, slidingWindow, scale = dim ** -0.5, additiveMask } = options;
    const [keyHead, keys] = [Math.floor((head * k.shape[1]) / heads), k.shape[2]];
    const weights = range(keys).map((key) => {
      const age = query + keys - queries - key;
      if ((causal || slidingWindow) && (age < 0 || age >= slidingWindow)) return 0;
      const score = sum(dim, (i) => at(q, batch, head, query, i) * at(k, batch, keyHead, key, i));
      return Math.exp(
        scale * score + (additiveMask ? at(additiveMask, batch, head, query, key) : 0),
      );
    });
    return (
      sum(keys, (key) => weights[key] * at(v, batch, keyHead, key, i)) /
      sum(keys, (key) => weights[key])
    );
  };
