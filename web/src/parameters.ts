// The check for each type of the table that is not on a device, by its name in Rust.

import { type Arguments, MAX_SIZE } from "./arguments.js";
import type { Setting } from "./compute.js";

type Check = (check: Arguments, name: string, value: unknown) => Setting;

export const SETTINGS: Record<string, Check> = {
  bool: (check, name, value) => Number(check.flag(name, value)),
  usize: (check, name, value) => check.size(name, value),
  isize: (check, name, value) => check.integer(name, value, -(2 ** 31), 2 ** 31 - 1),
  u64: (check, name, value) => check.integer(name, value, 0, Number.MAX_SAFE_INTEGER),
  f32: (check, name, value) => check.float(name, value),
  f64: (check, name, value) =>
    typeof value === "number" ? value : check.expected(name, "a number", value),
  Axis: (check, name, value) => check.axis(name, value),
  Axes: (check, name, value) =>
    Array.isArray(value) ? check.list(name, value, check.axis) : [check.axis(name, value)],
  Shape: (check, name, value) => check.shape(name, value),
  Sizes: (check, name, value) => check.list(name, value, check.size),
  Numbers: (check, name, value) =>
    check.list(name, value instanceof Float32Array ? [...value] : value, check.float),
  OpenShape(check, name, value) {
    const open = Array.isArray(value) ? value.indexOf(-1) : -1;
    const closed = open < 0 ? value : (value as unknown[]).with(open, 1);
    return check.shape(name, closed).map((size, axis) => (axis === open ? -1 : size));
  },
  PerAxis(check, name, value) {
    if (!Array.isArray(value)) return [check.integer(name, value, 0, MAX_SIZE)];
    if (value.length < 1 || value.length > 2)
      check.refuse(`\`${name}\` has ${value.length} sizes, but must have one for each axis`);
    return check.list(name, value, check.size);
  },
  // Only the package's own calls pass these.
  String: (_, __, value) => value as string,
  Bytes: (_, __, value) => value as Uint8Array,
};
