// The header of a safetensors file: its length in 8 bytes, and then JSON.

import { BYTES, lengthOf } from "../elements.js";
import { messageOf } from "../errors.js";
import type { DType } from "../generated/choices.js";
import { Damage, type Entry, type Header, bytesAt, checkRanges } from "./header.js";

/** The format's own limit. */
const MAX_HEADER = 100_000_000;

const DTYPES = new Map<string, DType | "int64" | "float64">([
  ["F64", "float64"],
  ["F32", "float32"],
  ["F16", "float16"],
  ["BF16", "bfloat16"],
  ["I64", "int64"],
  ["I32", "int32"],
  ["I16", "int16"],
  ["I8", "int8"],
  ["U32", "uint32"],
  ["U16", "uint16"],
  ["U8", "uint8"],
  ["BOOL", "bool"],
]);

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const areSizes = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every((size) => Number.isSafeInteger(size) && size >= 0);

function parse(bytes: ArrayBuffer): Record<string, unknown> {
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (thrown) {
    throw new Damage(`its header is invalid: ${messageOf(thrown)}`);
  }
  if (isObject(json)) return json;
  throw new Damage("its header is not a JSON object");
}

function entryOf(name: string, json: unknown, dataStart: number): Entry {
  const { dtype: type, shape, data_offsets: range } = isObject(json) ? json : ({} as never);
  if (typeof type !== "string" || !areSizes(shape) || !areSizes(range) || range.length !== 2) {
    throw new Damage(`\`${name}\` lacks a valid dtype, shape or data_offsets`);
  }
  const [start, end] = range as [number, number];
  const dtype = DTYPES.get(type);
  const size = dtype === "int64" || dtype === "float64" ? 8 : dtype && BYTES[dtype];
  if (end < start || (size && end - start !== size * lengthOf(shape))) {
    throw new Damage(`\`${name}\` is ${type} [${shape.join(", ")}], but has ${end - start} bytes`);
  }
  const encoding = dtype && { dtype };
  return { type, shape, encoding, start: dataStart + start, end: dataStart + end };
}

/** The description reads `VERSION QUANTIZATION N K`, and the library checks it at the load. */
function asQuantized(entry: Entry, description: string): Entry {
  const [, type = entry.type, ...shape] = description.split(" ");
  const encoding = entry.type === "U32" ? { description, words: entry.shape } : undefined;
  return { ...entry, type, shape: shape.map(Number), encoding };
}

export async function readSafetensors(file: Blob): Promise<Header> {
  const length = Number(new DataView(await bytesAt(file, 0, 8)).getBigUint64(0, true));
  if (length > MAX_HEADER) throw new Damage("it is neither safetensors nor GGUF");
  const { __metadata__, ...tensors } = parse(await bytesAt(file, 8, 8 + length));
  const metadata = new Map(Object.entries(isObject(__metadata__) ? __metadata__ : {}));

  const entries = new Map<string, Entry>();
  let end = 8 + length;
  for (const [name, json] of Object.entries(tensors)) {
    const entry = entryOf(name, json, 8 + length);
    const description = metadata.get(`kernels.quantized.${name}`);
    entries.set(name, description === undefined ? entry : asQuantized(entry, String(description)));
    end += entry.end - entry.start;
  }
  checkRanges(file, entries);
  if (end !== file.size) {
    throw new Damage(`it has ${file.size} bytes, but its header describes ${end}`);
  }
  return { format: "safetensors", metadata, entries };
}
