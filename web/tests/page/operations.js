// Runs an operation on a device, and compares it with the reference.

import * as kernels from "kernels-web";
import * as reference from "./reference.js";

/** `{ random: shape }` among the arguments, or among the options, stands for a tensor. */
async function substitute(argument, make) {
  if (argument?.random) return make(reference.random(...argument.random));
  if (argument?.constructor !== Object) return argument;
  const entries = Object.entries(argument).map(async ([key, value]) => [
    key,
    await substitute(value, make),
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

/** Returns the result's shape. */
export async function check(device, name, ...args) {
  const all = (make) => Promise.all(args.map((argument) => substitute(argument, make)));
  const result = await kernels[name](...(await all((x) => device.tensor(x.values, x.shape))));
  const actual = { values: await result.toFloat32Array(), shape: result.shape };
  reference.compare(actual, reference[name](...(await all((x) => x))));
  return result.shape;
}
