// The header of a GGUF file. No count in it is trusted further than the file's length.

import { lengthOf } from "../elements.js";
import type { Encoding, Entry, Header } from "./header.js";
import { Damage, bytesAt, checkRanges, truncated } from "./header.js";

/** Llama 3 takes 8 MiB, and half a million values. */
const MAX_BYTES = 64 << 20;
const MAX_VALUES = 1 << 21;
const MAX_AXES = 4;
const MAX_NESTING = 8;

/** By its number: a type's name, the values and the bytes of its block, and how it is loaded. */
const TYPES: Record<number, [string, number, number, Encoding?]> = {
  0: ["F32", 1, 4, { dtype: "float32" }],
  1: ["F16", 1, 2, { dtype: "float16" }],
  2: ["Q4_0", 32, 18, { blocks: "q4_0" }],
  3: ["Q4_1", 32, 20, { blocks: "q4_1" }],
  6: ["Q5_0", 32, 22, { blocks: "q5_0" }],
  7: ["Q5_1", 32, 24, { blocks: "q5_1" }],
  8: ["Q8_0", 32, 34, { blocks: "q8_0" }],
  10: ["Q2_K", 256, 84],
  11: ["Q3_K", 256, 110],
  12: ["Q4_K", 256, 144, { blocks: "q4_k" }],
  13: ["Q5_K", 256, 176, { blocks: "q5_k" }],
  14: ["Q6_K", 256, 210, { blocks: "q6_k" }],
  24: ["I8", 1, 1, { dtype: "int8" }],
  25: ["I16", 1, 2, { dtype: "int16" }],
  26: ["I32", 1, 4, { dtype: "int32" }],
  27: ["I64", 1, 8, { dtype: "int64" }],
  28: ["F64", 1, 8, { dtype: "float64" }],
  30: ["BF16", 1, 2, { dtype: "bfloat16" }],
};

// A token may start with a byte order mark.
const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** The header goes on past the bytes that have been read. */
class Short extends Error {
  constructor(readonly needed: number) {
    super();
  }
}

const exactly = (value: bigint) => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

class Reader {
  readonly #view: DataView<ArrayBuffer>;
  position = 0;
  #values = 0;

  constructor(bytes: ArrayBuffer) {
    this.#view = new DataView(bytes);
  }

  u32(): number {
    return this.#view.getUint32(this.#skip(4), true);
  }

  size(): number {
    return Number(this.#view.getBigUint64(this.#skip(8), true));
  }

  count(): number {
    const count = this.size();
    this.#values += count;
    if (this.#values <= MAX_VALUES) return count;
    throw new Damage(`its header claims ${this.#values} values, and the limit is ${MAX_VALUES}`);
  }

  text(): string {
    const length = this.size();
    const start = this.#skip(length);
    try {
      return UTF8.decode(new Uint8Array(this.#view.buffer, start, length));
    } catch {
      throw new Damage(`the text at byte ${start} is not UTF-8`);
    }
  }

  value(type: number, depth = 0): unknown {
    const view = this.#view;
    // prettier-ignore
    switch (type) {
      case 0: return view.getUint8(this.#skip(1));
      case 1: return view.getInt8(this.#skip(1));
      case 2: return view.getUint16(this.#skip(2), true);
      case 3: return view.getInt16(this.#skip(2), true);
      case 4: return this.u32();
      case 5: return view.getInt32(this.#skip(4), true);
      case 6: return view.getFloat32(this.#skip(4), true);
      case 7: return view.getUint8(this.#skip(1)) !== 0;
      case 8: return this.text();
      case 9: return this.#array(depth);
      case 10: return exactly(view.getBigUint64(this.#skip(8), true));
      case 11: return exactly(view.getBigInt64(this.#skip(8), true));
      case 12: return view.getFloat64(this.#skip(8), true);
      default: throw new Damage(`${type}, before byte ${this.position}, is not a type of value`);
    }
  }

  #array(depth: number): unknown[] {
    if (depth === MAX_NESTING) throw new Damage(`arrays are nested more than ${MAX_NESTING} deep`);
    const [type, length] = [this.u32(), this.count()];
    return Array.from({ length }, () => this.value(type, depth + 1));
  }

  #skip(length: number): number {
    const start = this.position;
    this.position += length;
    if (this.position > this.#view.byteLength) throw new Short(this.position);
    return start;
  }
}

function addOnce<T>(map: Map<string, T>, key: string, value: T): void {
  if (map.has(key)) throw new Damage(`it has \`${key}\` twice`);
  map.set(key, value);
}

/** Its range counts from the start of the data. */
function entryOf(reader: Reader, name: string, alignment: number): Entry {
  const axes = reader.u32();
  if (axes > MAX_AXES)
    throw new Damage(`\`${name}\` has ${axes} axes, over the limit of ${MAX_AXES}`);
  const shape = Array.from({ length: axes }, () => reader.size()).reverse();
  const [number, start] = [reader.u32(), reader.size()];
  const [type, values, bytes, encoding] = TYPES[number] ?? [`type ${number}`, 1, 0];
  if ((shape.at(-1) ?? 1) % values !== 0 || start % alignment !== 0) {
    throw new Damage(`\`${name}\` cannot be ${type} [${shape.join(", ")}] at offset ${start}`);
  }
  return { type, shape, encoding, start, end: start + (lengthOf(shape) / values) * bytes };
}

function parse(reader: Reader): Header {
  const [, version] = [reader.u32(), reader.u32()];
  if (version === 2 << 24 || version === 3 << 24)
    throw new Damage("it is big-endian, which is not supported");
  if (version !== 2 && version !== 3) {
    throw new Damage(`its version is ${version}, and only 2 and 3 are supported`);
  }
  const [tensors, keys] = [reader.count(), reader.count()];
  const [metadata, entries] = [new Map<string, unknown>(), new Map<string, Entry>()];
  for (let key = 0; key < keys; key++) addOnce(metadata, reader.text(), reader.value(reader.u32()));

  const alignment = metadata.get("general.alignment") ?? 32;
  if (typeof alignment !== "number" || !Number.isInteger(alignment) || alignment < 1) {
    throw new Damage(`\`general.alignment\` is ${alignment}, but must be a positive integer`);
  }
  for (let tensor = 0; tensor < tensors; tensor++) {
    const name = reader.text();
    addOnce(entries, name, entryOf(reader, name, alignment));
  }
  const dataStart = Math.ceil(reader.position / alignment) * alignment;
  for (const entry of entries.values()) {
    entry.start += dataStart;
    entry.end += dataStart;
  }
  return { format: "gguf", metadata, entries };
}

/** The header does not state its length, so it is read again with more bytes until they suffice. */
export async function readGguf(file: Blob, length = 1 << 20): Promise<Header> {
  try {
    const header = parse(new Reader(await bytesAt(file, 0, Math.min(length, file.size))));
    checkRanges(file, header.entries);
    return header;
  } catch (thrown) {
    if (!(thrown instanceof Short)) throw thrown;
    if (thrown.needed > file.size) throw truncated(file, thrown.needed);
    if (thrown.needed > MAX_BYTES) throw new Damage(`a header has at most ${MAX_BYTES} bytes`);
    return readGguf(file, 8 * length);
  }
}
