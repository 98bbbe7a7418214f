// Scopes that release their temporary tensors.
//
// JavaScript cannot tell which task a call belongs to. A scope that took every tensor made while it
// was open would release those of other tasks, so each scope has operations of its own.

import { Arguments } from "./arguments.js";
import * as operations from "./generated/operations.js";
import { Resource } from "./resource.js";

/** Every operation, in a form whose results are released when the scope ends. */
export type Scope = typeof operations & {
  /** Adds what was made in another way, such as by `device.tensor`, to this scope. */
  track<T>(value: T | Promise<T>): Promise<T>;
  /** Runs an inner scope, and adds what it returns to this one. */
  tidy: typeof tidy;
};

const MEMBERS = Object.entries({ ...operations, tidy });

/** The resources in a value, also inside arrays, maps, sets and other objects. */
function resourcesIn(value: unknown): Set<Resource> {
  const found = new Set<Resource>();
  // Iteration reaches what is added meanwhile, once.
  const objects = new Set([value]);
  for (const object of objects) {
    if (object instanceof Resource) found.add(object);
    else if (typeof object === "object" && object !== null && !ArrayBuffer.isView(object)) {
      const isCollection = object instanceof Map || object instanceof Set;
      for (const member of isCollection ? object.values() : Object.values(object)) {
        objects.add(member);
      }
    }
  }
  return found;
}

/**
 * Runs `work`, and then releases the results of the scope's operations, except those that it
 * returns. It also does so if `work` throws. Scopes may overlap.
 *
 * ```ts
 * const y = await tidy(async ({ matmul, relu }) => relu(await matmul(a, b)));
 * ```
 */
export async function tidy<T>(work: (scope: Scope) => T | Promise<T>): Promise<T> {
  const check = new Arguments("tidy");
  if (typeof work !== "function") check.expected("work", "a function", work);
  if (work.length === 0) {
    const example = "tidy(async ({ matmul }) => matmul(a, b))";
    check.refuse(`\`work\` must take the scope and call its operations, as in \`${example}\``);
  }

  const temporaries = new Set<Resource>();
  let hasEnded = false;
  const track = async <U>(promise: U | Promise<U>): Promise<U> => {
    const value = await promise;
    for (const resource of value instanceof Resource ? [value] : resourcesIn(value)) {
      // A call can still be running when another has thrown.
      if (hasEnded) resource.release();
      else temporaries.add(resource);
    }
    return value;
  };
  const scope: Record<string, unknown> = { track };
  for (const [name, operation] of MEMBERS) {
    scope[name] = (...args: unknown[]) => track(Reflect.apply(operation, undefined, args));
  }

  try {
    const result = await work(scope as Scope);
    for (const resource of resourcesIn(result)) temporaries.delete(resource);
    return result;
  } finally {
    hasEnded = true;
    for (const resource of temporaries) resource.release();
  }
}
