// Compares the operations with what `recorded/record.py` recorded from PyTorch.

import * as kernels from "kernels-web";
import { close, equal } from "./expect.js";

export const recorded = async (name) => (await fetch(`/tests/recorded/${name}.json`)).json();

const ARRAYS = { int32: Int32Array, uint32: Uint32Array };

/** The half types may round the other way. */
const TOLERANCES = { float32: 2e-5, float16: 2 ** -10, bfloat16: 2 ** -7 };

async function decode(device, value) {
  if (typeof value !== "object") return value;
  if (value.device) return device;
  if (Array.isArray(value)) return Promise.all(value.map((member) => decode(device, member)));
  if (value.dtype) {
    const values = (ARRAYS[value.dtype] ?? Float32Array).from(value.values, Number);
    return kernels.cast(await device.tensor(values, value.shape), value.dtype);
  }
  return Object.fromEntries(await decode(device, Object.entries(value)));
}

export async function checkRecorded(device) {
  for (const [name, args, expected] of await recorded("operations")) {
    try {
      const results = [await kernels[name](...(await decode(device, args)))].flat();
      for (const [index, { dtype, shape, values }] of [expected].flat().entries()) {
        equal([results[index].dtype, results[index].shape], [dtype, shape]);
        close(await results[index].toTypedArray(), values, TOLERANCES[dtype] ?? 0);
      }
    } catch (error) {
      throw new Error(`${name}: ${error.message}, with ${JSON.stringify(args)}`);
    }
  }
}
