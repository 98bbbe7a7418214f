// Checks of what JavaScript passes. WebAssembly would silently turn a wrong type into a number.

import { KernelError } from "./errors.js";

/** WebAssembly's `usize` has 32 bits. */
export const MAX_SIZE = 2 ** 32 - 1;

const MAX_AXES = 8;

function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Promise) return "a Promise: an `await` is missing";
  return `an object of type ${value.constructor?.name ?? "Object"}`;
}

/** Checks the arguments of the function of this name. */
export class Arguments {
  readonly #call: string;

  constructor(call: string) {
    this.#call = call;
  }

  refuse(problem: string): never {
    throw new KernelError("InvalidArgument", `${this.#call}: ${problem}`);
  }

  expected(name: string, wanted: string, value: unknown): never {
    this.refuse(`\`${name}\` must be ${wanted}, but is ${show(value)}`);
  }

  integer(name: string, value: unknown, min: number, max: number): number {
    if (typeof value === "number" && Number.isInteger(value) && value >= min && value <= max) {
      return value;
    }
    this.expected(name, `an integer from ${min} to ${max}`, value);
  }

  size(name: string, value: unknown): number {
    return this.integer(name, value, 0, MAX_SIZE);
  }

  axis(name: string, value: unknown): number {
    const isAxis = typeof value === "number" && value === (value | 0);
    return isAxis ? value : this.expected(name, "an integer that names an axis", value);
  }

  float(name: string, value: unknown): number {
    const isFinite = typeof value === "number" && Number.isFinite(Math.fround(value));
    return isFinite ? value : this.expected(name, "a number that is finite as an f32", value);
  }

  flag(name: string, value: unknown): boolean {
    return typeof value === "boolean" ? value : this.expected(name, "true or false", value);
  }

  choice<T extends string>(name: string, value: unknown, choices: readonly T[]): T {
    const chosen = choices.find((choice) => choice === value);
    return chosen ?? this.expected(name, `one of ${choices.map(show).join(", ")}`, value);
  }

  /** Checks each element with another of these methods. */
  list(name: string, value: unknown, each: (name: string, value: unknown) => number): number[] {
    if (!Array.isArray(value)) this.expected(name, "an array of numbers", value);
    return Array.from(value, (element, index) => each.call(this, `${name}[${index}]`, element));
  }

  shape(name: string, value: unknown): number[] {
    if (Array.isArray(value) && value.length > MAX_AXES) {
      this.refuse(`\`${name}\` has ${value.length} axes, over the limit of ${MAX_AXES}`);
    }
    return this.list(name, value, this.size);
  }

  /** A misspelt option would otherwise be ignored. */
  options<T extends object>(value: T, known: readonly (keyof T & string)[]): T {
    if (Object.prototype.toString.call(value) !== "[object Object]") {
      this.expected("options", "an object", value);
    }
    const unknown = Object.keys(value).find((key) => !known.some((name) => name === key));
    if (unknown !== undefined) {
      this.refuse(`there is no option \`${unknown}\`; the options are ${known.join(", ")}`);
    }
    return value;
  }
}
