// A safetensors or GGUF file, from which tensors are loaded one at a time.

import { Arguments } from "../arguments.js";
import { Device } from "../device.js";
import { type Data, type Shape, bytesOf } from "../elements.js";
import { KernelError, messageOf, toKernelError } from "../errors.js";
import { fromGguf, fromSafetensors } from "../generated/internal.js";
import { cast } from "../generated/operations.js";
import { Tensor } from "../tensor.js";
import { readGguf } from "./gguf.js";
import { Damage, type Encoding, type Entry, type Header, type TensorInfo } from "./header.js";
import { readSafetensors } from "./safetensors.js";
import { type FileOptions, type FileSource, nameOf, toBlob } from "./source.js";

const FLOATS = ["float32", "float16", "bfloat16"] as const;

export interface LoadOptions {
  /** The type that floats are converted to. By default they keep that of the file. */
  floats?: (typeof FLOATS)[number] | undefined;
}

/** The library has no 64-bit types. */
function narrowed(
  buffer: ArrayBuffer,
  { dtype }: Extract<Encoding, { dtype: unknown }>,
): Omit<Data, "shape"> {
  if (dtype === "float64") {
    return { bytes: bytesOf(new Float32Array(new Float64Array(buffer))), dtype: "float32" };
  }
  if (dtype === "int64") {
    const values = Int32Array.from(new BigInt64Array(buffer), (value) => {
      if (value === BigInt.asIntN(32, value)) return Number(value);
      throw new Damage(`it holds ${value}, which does not fit in int32`);
    });
    return { bytes: bytesOf(values), dtype: "int32" };
  }
  const bytes = new Uint8Array(buffer);
  const wrong = dtype === "bool" ? bytes.find((byte) => byte > 1) : undefined;
  if (wrong) throw new Damage(`it holds ${wrong}, which is not a bool`);
  return { bytes, dtype };
}

/** An open file of weights. `openWeights` makes one. */
export class Weights {
  readonly format: "safetensors" | "gguf";
  /** A GGUF file has the model's settings and its tokenizer here. */
  readonly metadata: ReadonlyMap<string, unknown>;
  readonly tensors: ReadonlyMap<string, TensorInfo>;
  readonly #entries: ReadonlyMap<string, Entry>;
  readonly #file: Blob;
  readonly #name: string;

  /** @internal */
  constructor(name: string, file: Blob, { format, metadata, entries }: Header) {
    this.format = format;
    this.metadata = metadata;
    this.tensors = new Map(
      Array.from(entries, ([name, { type, shape }]) => [name, { type, shape: [...shape] }]),
    );
    this.#entries = entries;
    this.#file = file;
    this.#name = name;
  }

  /** Loads one tensor. 64-bit numbers become 32-bit ones, and a quantised weight stays quantised. */
  async load(device: Device, name: string, options: LoadOptions = {}): Promise<Tensor> {
    const check = new Arguments("load");
    Device.connectionOf(check, "device", device);
    const { floats } = check.options(options, ["floats"]);
    if (floats !== undefined) check.choice("floats", floats, FLOATS);
    const entry =
      this.#entries.get(name) ?? check.refuse(`${this.#name} has no tensor \`${name}\``);
    try {
      const x = await this.#upload(device, entry);
      const isFloat = FLOATS.some((float) => float === x.dtype);
      return floats && isFloat ? await cast(x, floats).finally(() => x.release()) : x;
    } catch (thrown) {
      const { kind, message } = toKernelError(thrown);
      const isOfFile = !(thrown instanceof KernelError) || kind === "InvalidArgument";
      throw new KernelError(
        isOfFile ? "InvalidFile" : kind,
        `${this.#name}: \`${name}\`: ${message}`,
      );
    }
  }

  /** Loads every tensor. If one fails, those before it are released. */
  async loadAll(device: Device, options: LoadOptions = {}): Promise<Map<string, Tensor>> {
    const tensors = new Map<string, Tensor>();
    try {
      for (const name of this.#entries.keys()) {
        tensors.set(name, await this.load(device, name, options));
      }
      return tensors;
    } catch (thrown) {
      tensors.forEach((tensor) => tensor.release());
      throw thrown;
    }
  }

  async #upload(device: Device, { type, shape, encoding, start, end }: Entry): Promise<Tensor> {
    if (!encoding) throw new KernelError("Unsupported", `the library cannot load ${type}`);
    const check = new Arguments("load");
    const connection = Device.connectionOf(check, "device", device);
    const buffer = await this.#file.slice(start, end).arrayBuffer();
    const upload = async (data: Omit<Data, "shape">, shape: Shape) => {
      const [handle] = await connection.call("upload", {
        ...data,
        shape: check.shape("shape", shape),
      });
      return new Tensor(connection, handle);
    };

    if ("dtype" in encoding) return upload(narrowed(buffer, encoding), shape);
    const bytes = new Uint8Array(buffer);
    if ("description" in encoding) {
      const words = await upload({ bytes, dtype: "uint32" }, encoding.words);
      return fromSafetensors(words, encoding.description).finally(() => words.release());
    }
    if (shape.length === 2) return fromGguf(device, bytes, encoding.blocks, shape[0]!, shape[1]!);
    throw new KernelError(
      "Unsupported",
      `a ${type} tensor must be a matrix, but is [${shape.join(", ")}]`,
    );
  }
}

async function readHeader(file: Blob): Promise<Header> {
  const start = await file.slice(0, 64).text();
  if (start.startsWith("GGUF")) return readGguf(file);
  if (start.startsWith("version https://git-lfs")) {
    throw new Damage("it is only a pointer of Git LFS: run `git lfs pull`");
  }
  if (/^\s*<(!doctype|html)/i.test(start))
    throw new Damage("it is a web page, not a file of weights");
  return readSafetensors(file);
}

/** Opens a safetensors or GGUF file, after downloading it if `source` is an address or a response. */
export async function openWeights(source: FileSource, options: FileOptions = {}): Promise<Weights> {
  const check = new Arguments("openWeights");
  const file = await toBlob(check, source, check.options(options, ["onProgress", "signal"]));
  const name = nameOf(source);
  try {
    return new Weights(name, file, await readHeader(file));
  } catch (thrown) {
    throw new KernelError("InvalidFile", `${name}: ${messageOf(thrown)}`);
  }
}
