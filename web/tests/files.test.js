// Files of weights: where they can come from, and what is said of damaged ones.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { openDevice, openWeights } from "../dist/index.js";
import { WEB } from "../tools/cargo.js";
import { serve } from "../tools/serve.js";

const read = (path) => readFileSync(new URL(path, import.meta.url));
const device = await openDevice({ wasm: read("../dist/wasm/kernels_bg.wasm") });
const FILES = {
  safetensors: read("recorded/types.safetensors"),
  gguf: read("recorded/types.gguf"),
};

const server = await serve(WEB);
after(server.close);

function safetensors(header, data = []) {
  const json = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  return Buffer.concat([
    new Uint8Array(BigUint64Array.of(BigInt(json.length)).buffer),
    json,
    Buffer.from(data),
  ]);
}

const entry = (dtype, shape, start, end) => ({ dtype, shape, data_offsets: [start, end] });

function ggufWith(offset, ...bytes) {
  const copy = Buffer.from(FILES.gguf);
  copy.set(bytes, offset);
  return copy;
}

test("a file opens from an address, a response, a blob or bytes", async () => {
  const [address, bytes, steps] = [`${server.origin}/tests/recorded/types.gguf`, FILES.gguf, []];
  const sources = [address, new URL(address), await fetch(address), new Blob([bytes]), bytes];
  for (const source of [...sources, Uint8Array.from(bytes).buffer]) {
    const file = await openWeights(source, { onProgress: (step) => steps.push(step) });
    assert.deepEqual(file.tensors.get("Q4_K"), { type: "Q4_K", shape: [2, 256] });
  }
  assert.deepEqual(steps.at(-1), { loaded: bytes.length, total: bytes.length });
});

test("a download that fails is named, without its query", async () => {
  const [address, kind] = [`${server.origin}/none.gguf`, "Download"];
  const message = `${address} did not load: the server answered 404`;
  await assert.rejects(openWeights(`${address}?token=secret`), { kind, message });
  await assert.rejects(openWeights(address, { signal: AbortSignal.abort() }), {
    kind,
    message: /abort/,
  });
  await assert.rejects(openWeights(7), { kind: "InvalidArgument", message: /`source` must be/ });
});

test("what the Rust library quantised and saved loads", async () => {
  const file = await openWeights(read("../../tests/library/families/quantized-v1.safetensors"));
  const tensors = await file.loadAll(device);
  const names = [...tensors.keys()].filter((name) => !name.endsWith(".values"));
  assert.equal(names.length, 10);
  for (const name of names) {
    const [weight, values] = [tensors.get(name), tensors.get(`${name}.values`)];
    assert.deepEqual([weight.shape, file.tensors.get(name).shape], [values.shape, values.shape]);
    assert.deepEqual(await weight.toFloat32Array(), await values.toFloat32Array());
  }
});

test("a GGUF header may be longer than the first read", async () => {
  const length = 3 << 20;
  const u64 = (value) => new Uint8Array(BigUint64Array.of(BigInt(value)).buffer);
  const key = [
    u64(1),
    Buffer.from("k"),
    Buffer.of(8, 0, 0, 0),
    u64(length),
    Buffer.alloc(length, "x"),
  ];
  const file = await openWeights(
    Buffer.concat([FILES.gguf.subarray(0, 8), u64(0), u64(1), ...key]),
  );
  assert.equal(file.metadata.get("k").length, length);
});

for (const [bytes, message] of [
  [Buffer.of(), /truncated to 0 bytes of at least 8/],
  [FILES.safetensors.subarray(0, -1), /truncated to \d+ bytes/],
  [FILES.gguf.subarray(0, 100), /truncated to 100 bytes/],
  [FILES.gguf.subarray(0, 1000), /truncated to 1000 bytes/],
  [Buffer.concat([FILES.safetensors, Buffer.of(0)]), /but its header describes/],
  [Buffer.from("version https://git-lfs.github.com/spec/v1\n"), /git lfs pull/],
  [Buffer.from("\n<!DOCTYPE html><title>Sign in</title>"), /it is a web page/],
  [Buffer.from("PK\x03\x04, as PyTorch saves"), /neither safetensors nor GGUF/],
  [safetensors("{"), /its header is invalid/],
  [safetensors("[]"), /not a JSON object/],
  [safetensors({ x: entry("F32", [-1], 0, 4) }), /`x` lacks a valid dtype, shape/],
  [safetensors({ x: entry("F32", [2], 0, 4) }, "abcd"), /`x` is F32 \[2\], but has 4 bytes/],
  [
    safetensors({ x: entry("U8", [2], 0, 2), y: entry("U8", [2], 1, 3) }, "abcd"),
    /`x` and `y` overlap/,
  ],
  [safetensors({ x: entry("BOOL", [1], 0, 1) }, [2]), /`x`: it holds 2, which is not a bool/],
  [safetensors({ x: entry("U8", Array(9).fill(1), 0, 1) }, [2]), /`x`: .*9 axes/],
  [
    safetensors(
      { __metadata__: { "kernels.quantized.x": "2 Int8 1 1" }, x: entry("U32", [1], 0, 4) },
      "abcd",
    ),
    /`x`: .*version 2 of the format/,
  ],
  [ggufWith(4, 1), /its version is 1/],
  [ggufWith(4, 0, 0, 0, 3), /big-endian/],
  [ggufWith(13, 1), /its header claims \d+ values/],
]) {
  test(`a damaged file says ${message}`, async () => {
    const load = async () => (await openWeights(new File([bytes], "model"))).loadAll(device);
    await assert.rejects(load, (error) => {
      assert.equal(error.kind, "InvalidFile");
      assert.match(error.message, /^model: /);
      assert.match(error.message, message);
      return true;
    });
  });
}

test("no damage to a file gives anything but tensors or an error about it", async () => {
  let [state, refused] = [1, 0];
  const below = (bound) => (state = (Math.imul(state, 1664525) + 1013904223) >>> 8) % bound;
  for (const original of Object.values(FILES)) {
    for (let round = 0; round < 300; round++) {
      const bytes = Buffer.from(original);
      bytes[below(900)] = below(256);
      const note = (error) => {
        assert.match(error.kind, /InvalidFile|Unsupported/, error.message);
        refused++;
      };
      const file = await openWeights(bytes).catch(note);
      for (const name of file?.tensors.keys() ?? []) {
        await file.load(device, name).then((x) => x.release(), note);
      }
    }
  }
  assert.ok(refused > 300);
});
