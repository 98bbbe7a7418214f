// Checks the arguments of a row of the table, and sends the call to their device.

import { Arguments } from "./arguments.js";
import type { Setting } from "./compute.js";
import type { Connection } from "./connection.js";
import { Device } from "./device.js";
import { CHOICES } from "./generated/choices.js";
import { type Row, TABLE } from "./generated/table.js";
import { SETTINGS } from "./parameters.js";
import { Resource } from "./resource.js";
import { Generator, KvCache } from "./state.js";
import { Tensor } from "./tensor.js";

const CLASSES = { Tensor, KvCache, Generator };
const WANTED = { Tensor: "a tensor", KvCache: "a KvCache", Generator: "a Generator" };

/** Sorts a call's arguments into what is sent and what is on the device already. */
class Collector {
  readonly settings: Record<string, Setting> = {};
  readonly ids: Record<string, number> = {};
  readonly #check: Arguments;
  #first: { name: string; connection: Connection } | undefined;

  constructor(check: Arguments) {
    this.#check = check;
  }

  get connection(): Connection {
    return (this.#first ?? this.#check.refuse("it needs at least one tensor")).connection;
  }

  /** A kind that ends in `?` is optional. */
  add(name: string, kind: string, value: unknown): void {
    const check: Arguments = this.#check;
    this.settings[name] = undefined;
    if (kind.endsWith("?")) {
      if (value !== undefined) this.add(name, kind.slice(0, -1), value);
    } else if (kind === "Device") {
      this.#join(name, Device.connectionOf(check, name, value));
    } else if (kind === "Tensor" || kind === "KvCache" || kind === "Generator") {
      if (!(value instanceof CLASSES[kind])) check.expected(name, WANTED[kind], value);
      const [connection, id] = Resource.locate(value, check, `\`${name}\``);
      this.#join(name, connection);
      this.ids[name] = id;
    } else if (kind === "Operand") {
      if (typeof value === "number") this.settings[name] = value;
      else if (value instanceof Tensor) this.add(name, "Tensor", value);
      else check.expected(name, "a tensor or a number", value);
    } else if (kind === "Tensors") {
      if (!Array.isArray(value)) check.expected(name, "an array", value);
      this.settings[name] = value.length;
      for (const [index, part] of value.entries()) this.add(`${name}[${index}]`, "Tensor", part);
    } else {
      const choices = CHOICES[kind];
      this.settings[name] = choices
        ? check.choice(name, value, choices)
        : SETTINGS[kind]!(check, name, value);
    }
  }

  #join(name: string, connection: Connection): void {
    this.#first ??= { name, connection };
    if (connection === this.#first.connection) return;
    this.#check.refuse(`\`${this.#first.name}\` and \`${name}\` are on different devices`);
  }
}

export async function call<T>(name: keyof typeof TABLE, values: readonly unknown[]): Promise<T> {
  const { part, parameters, options, result }: Row = TABLE[name];
  const check = new Arguments(name);
  const collector = new Collector(check);
  let position = 0;
  for (const key in parameters) collector.add(key, parameters[key]!, values[position++]);
  if (options) {
    const { [position]: object = {} } = values;
    const given = check.options(object as Record<string, unknown>, Object.keys(options));
    for (const key in options) collector.add(key, options[key]!, given[key]);
  }
  const { connection, settings, ids } = collector;
  const handles = await connection.callWith(part, "apply", { part, name, settings }, ids);
  const results = handles.map((handle) => new CLASSES[result](connection, handle));
  return (results.length === 1 ? results[0] : results) as T;
}
