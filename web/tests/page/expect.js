// Assertions for the checks that run in a page.

import { KernelError } from "kernels-web";

export function equal(actual, expected) {
  const [a, b] = [actual, expected].map((value) =>
    JSON.stringify(value, (_, part) => {
      if (typeof part === "bigint") return `${part}n`;
      return ArrayBuffer.isView(part) || part instanceof Map ? [...part] : part;
    }),
  );
  if (a !== b) throw new Error(`${a} is not ${b}`);
}

/** The tolerance is relative to each expected value, or to 1 if that is greater. */
export function close(actual, expected, tolerance) {
  equal(actual.length, expected.length);
  for (const [index, wanted] of Array.from(expected, Number).entries()) {
    if (Object.is(actual[index], wanted)) continue;
    if (Math.abs(actual[index] - wanted) <= tolerance * Math.max(1, Math.abs(wanted))) continue;
    throw new Error(`element ${index} is ${actual[index]}, not ${wanted}`);
  }
}

/** The pattern is for the error's kind and message. */
export async function fails(promise, pattern) {
  const failure = await promise.then(
    () => "it did not fail",
    (error) => `${error instanceof KernelError && error.kind}: ${error.message}`,
  );
  if (!pattern.test(failure)) throw new Error(`"${failure}" does not match ${pattern}`);
}
