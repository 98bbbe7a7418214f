// The checks that run on every backend and in every browser. Each gets a device of its own.

import * as kernels from "kernels-web";
import { close, equal, fails } from "./expect.js";
import { check } from "./operations.js";
import { checkRecorded, recorded } from "./recorded.js";
import { random } from "./reference.js";

const { attention, cast, linear, narrow, openWeights, tidy } = kernels;

const randomOn = (device, ...shape) => device.tensor(random(...shape).values, shape);
const valuesOf = async (x) => (await x).toTypedArray();
const liveBytes = async (device) => (await device.memoryStats()).liveBytes;

export const CHECKS = {
  "each operation gives what PyTorch gives": checkRecorded,

  async "linear layers of many sizes match their reference"(device) {
    const sizes = [1, 2, 8, 9, 17, 34, 35].map((rows) => [rows, 272, 300]);
    for (const [m, k, n] of [...sizes, [9, 75, 101], [301, 300, 310]]) {
      const [x, weight, bias, addend] = [[m, k], [n, k], [n], [m, n]].map((random) => ({ random }));
      await check(device, "linear", x, weight, bias, { addend });
    }
    await check(device, "matmul", { random: [3, 41, 50] }, { random: [3, 50, 21] });
    await check(
      device,
      "lora",
      ...[
        [9, 96],
        [80, 96],
        [2, 96],
        [80, 2],
      ].map((random) => ({ random })),
      2,
    );
  },

  async "each typed array goes there and back"(device) {
    for (const Typed of [
      Float32Array,
      Int32Array,
      Int16Array,
      Int8Array,
      Uint32Array,
      Uint16Array,
      Uint8Array,
    ]) {
      const values = Typed.of(0, -1, 2 ** 31 - 1, 5).subarray(1);
      const back = await valuesOf(device.tensor(values));
      equal([back.constructor.name, back], [Typed.name, values]);
    }
    const pixels = await device.tensor(Uint8ClampedArray.of(300, 7));
    equal([pixels.dtype, await pixels.toFloat32Array()], ["uint8", [255, 7]]);
  },

  async "types that do not fit are named"(device) {
    const [x, i] = [await randomOn(device, 2, 32), await device.tensor(Uint32Array.of(1))];
    const [bytes, small] = [await cast(i, "uint8"), await kernels.quantize(x, "qint8")];
    await fails(kernels.add(x, i), /^InvalidArgument: add: `a` is float32 and `b` is uint32/);
    await fails(kernels.add(i, -1), /add: `b` is -1, but uint32 holds only the integers from 0 to/);
    await fails(kernels.mul(i, 0.5), /mul: `b` is 0.5, but uint32 holds/);
    await fails(
      kernels.add(bytes, 1),
      /add: `a` is uint8: convert it with `cast` to one of float32/,
    );
    await fails(kernels.exp(i), /exp: `x` is uint32, but must hold floats/);
    await fails(kernels.embedding(x, x), /embedding: `ids` is float32, but must hold integers/);
    await fails(kernels.where(i, x, x), /where: `condition` is uint32, but must hold bool/);
    await fails(
      kernels.where(await cast(i, "bool"), 1, 2),
      /where: `a` or another operand must be a tensor/,
    );
    await fails(
      kernels.concat([x, i], 0),
      /concat: `parts\[0\]` is float32 and `parts\[1\]` is uint32/,
    );
    const masks = { mask: await cast(x, "bool"), additiveMask: x };
    await fails(attention(x, x, x, masks), /attention: it takes `mask` or `additiveMask`, but not/);
    const positions = await cast(i, "int32");
    await fails(kernels.rope(x, { positions }), /rope: `positions` is int32, but must be uint32/);
    await fails(kernels.relu(small), /relu: `x` is quantised/);
    await fails(kernels.matmul(x, small), /matmul: `b` is Quantized.*only `linear`/);
    await fails(cast(x, "float64"), /cast: `dtype` must be one of "float32"/);
    await fails(kernels.quantize(x, "q4_k"), /quantize: .*q4_k can only be loaded from GGUF/);
  },

  async "a quantised weight acts as the values that it stands for"(device) {
    const [x, weight] = [await randomOn(device, 3, 64), await randomOn(device, 20, 64)];
    for (const [format, error] of [
      ["qint8", 0.5 / 80],
      ["qint4", 0.5 / 5],
    ]) {
      const small = await kernels.quantize(weight, format);
      equal([small.dtype, small.shape], [format, [20, 64]]);
      const values = await small.toFloat32Array();
      close(values, await valuesOf(weight), error);
      close(
        await valuesOf(linear(x, small)),
        await valuesOf(linear(x, await kernels.dequantize(small))),
        2e-5,
      );
      const row = kernels.embedding(await device.tensor(Int32Array.of(19)), small);
      equal(await valuesOf(row), values.subarray(19 * 64));
    }
  },

  async "decoding with a cache gives what attending to everything gives"(device) {
    const [q, kv] = [await randomOn(device, 1, 4, 7, 8), await randomOn(device, 1, 2, 7, 8)];
    const whole = await attention(q, kv, kv, { causal: true });
    const cache = await kernels.kvCache(device, [1, 2, 2, 8]);
    const step = async (start, length) => {
      const [query, own, expected] = await Promise.all(
        [q, kv, whole].map((x) => narrow(x, 2, start, length)),
      );
      const result = attention(query, own, own, { causal: true, cache });
      close(await valuesOf(result), await valuesOf(expected), 2e-5);
      equal(await cache.length(), start + length);
    };
    await step(0, 3);
    await step(3, 1);
    await fails(
      attention(await randomOn(device, 1, 3, 7, 8), kv, kv, { cache }),
      /^InvalidArgument: attention: /,
    );
    await step(4, 3);
    await cache.truncate(2);
    await step(2, 1);
    cache.release();
    await fails(attention(q, kv, kv, { cache }), /attention: `cache` has been released/);
  },

  async "a generator repeats with its seed, and advances with each use"(device) {
    const [first, second] = [
      await kernels.generator(device, 7),
      await kernels.generator(device, 7),
    ];
    const uniform = await valuesOf(kernels.rand([4000], first));
    equal(await valuesOf(kernels.rand([4000], second)), uniform);
    const next = await valuesOf(kernels.rand([4000], first));
    equal(next.filter((value, index) => value === uniform[index]).length, 0);
    const normal = await valuesOf(kernels.randn([4000], first));
    const meanSquare = (values) =>
      values.reduce((sum, value) => sum + value ** 2, 0) / values.length;
    close([meanSquare(uniform), meanSquare(normal)], [1 / 3, 1], 0.07);
    const weights = await device.tensor(Float32Array.of(0, 0, 3, 0));
    equal(await valuesOf(kernels.multinomial(weights, 2, true, first)), [2, 2]);
  },

  async "`tidy` releases all but what it returns, also when it throws"(device) {
    const x = await device.tensor(Float32Array.of(3, 1, 2));
    const before = await liveBytes(device);
    const { best, kept } = await tidy(async ({ add, topk, track, tidy }) => {
      const one = await track(device.tensor(Float32Array.of(1)));
      const sum = await tidy(async ({ neg }) => add(await neg(await neg(x)), one));
      return { best: (await topk(sum, 1))[0], kept: new Map([["x", [x]]]) };
    });
    equal([await valuesOf(best), await valuesOf(kept.get("x")[0])], [[4], [3, 1, 2]]);
    best.release();
    const failing = tidy(({ matmul, neg, softmax }) =>
      Promise.all([neg(x), matmul(x, 1), softmax(x)]),
    );
    await fails(failing, /matmul: `b` must be a tensor/);
    await device.sync();
    equal(await liveBytes(device), before);
    await fails(
      tidy(async () => kernels.neg(x)),
      /tidy: `work` must take the scope/,
    );
  },

  async "`tidy` keeps what only passes through, and names a missing `await`"(device) {
    const x = await device.tensor(Float32Array.of(1));
    await tidy(async (scope) => void (await scope.tidy((_) => x)));
    equal(await valuesOf(x), [1]);
    await fails(
      tidy(({ neg }) => [neg(x)]),
      /tidy: the result holds the promise of an operation/,
    );
    await fails(
      tidy(({ track }) => track([kernels.neg(x)])),
      /`track` holds a promise/,
    );
  },

  async "the largest size is refused, and the statistics keep their turn"(device) {
    const one = await kernels.zeros(device, [1, 1]);
    for (const shape of [
      [1, 2 ** 32 - 1],
      [65_535, 65_537],
    ]) {
      await fails(kernels.expand(one, shape), /^InvalidArgument: .*too many elements/);
    }
    one.release();
    const [stats] = await Promise.all([device.memoryStats(), randomOn(device, 1000)]);
    equal(stats.liveBytes, 0);
  },

  async "`tidy` leaves the tensors of other tasks alone"(device) {
    const x = await device.tensor(Float32Array.of(1));
    const count = (steps) =>
      tidy(async ({ add }) => {
        const terms = [x];
        while (terms.length < steps) terms.push(await add(terms.at(-1), x));
        return add(terms[1], terms.at(-1));
      });
    const results = await Promise.all([count(9), count(2), kernels.neg(x), count(5)]);
    equal(await Promise.all(results.map(valuesOf)), [[11], [4], [-1], [7]]);
  },

  async "each type of safetensors loads"(device) {
    const file = await openWeights("/tests/recorded/types.safetensors");
    await fails(file.loadAll(device), /`too large`/);
    equal(await liveBytes(device), 0);
    equal([file.format, file.metadata], ["safetensors", [["format", "pt"]]]);
    equal(file.tensors.get("bfloat16"), { type: "BF16", shape: [2, 3] });
    const names = [...file.tensors.keys()].filter(
      (name) => /^(b?float|u?int)\d+$/.test(name) && name !== "float8",
    );
    equal(names.length, 11);
    for (const name of names) {
      const x = await file.load(device, name);
      equal(
        [x.dtype, x.shape, await valuesOf(x)],
        [name.replace("64", "32"), [2, 3], [0, 1, 100, 1, 0, 7]],
      );
    }
    const others = ["bool", "empty", "scalar"].map((name) => valuesOf(file.load(device, name)));
    equal(await Promise.all(others), [[0, 1, 1, 1, 0, 1], [], [-2.5]]);
    const converted = ["float32", "int8"].map((name) =>
      file.load(device, name, { floats: "float16" }),
    );
    equal(
      (await Promise.all(converted)).map(({ dtype }) => dtype),
      ["float16", "int8"],
    );

    await fails(file.load(device, "too large"), /^InvalidFile: .*`too large`: it holds 2147483648/);
    await fails(file.load(device, "float8"), /^Unsupported: .*cannot load F8_E4M3/);
    await fails(file.load(device, "other"), /^InvalidArgument: load: .*has no tensor `other`/);
  },

  async "each type of GGUF loads"(device) {
    const file = await openWeights(await fetch("/tests/recorded/types.gguf"));
    const keys = ["tokens", "large", "eps", "flag"];
    equal(
      keys.map((key) => file.metadata.get(key)),
      [["\ufeffa", "é"], 2n ** 63n, 0.25, true],
    );
    const half = await file.load(device, "F16");
    equal([half.dtype, half.shape, await valuesOf(half)], ["float16", [2, 3], [0, 1, 2, 3, 4, 5]]);
    for (const [name, { shape, values }] of await recorded("gguf")) {
      const weight = await file.load(device, name);
      equal([weight.dtype, weight.shape], [name.toLowerCase(), shape]);
      equal(await valuesOf(weight), values);
    }
    await fails(
      file.load(device, "Q2_K"),
      /^Unsupported: .*types.gguf: `Q2_K`: .*cannot load Q2_K/,
    );
  },
};

/** Runs one check, and gives its failure if it has one. */
export async function run(name, options) {
  const device = await kernels.openDevice(options);
  try {
    await CHECKS[name](device);
  } catch (error) {
    return `${error}`;
  } finally {
    device.destroy();
  }
}
