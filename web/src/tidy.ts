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
  /** Runs an inner scope, and adds the results that it keeps to this one. */
  tidy: typeof tidy;
};

const OPERATIONS = Object.entries(operations);

const check: Arguments = new Arguments("tidy");

/** The resources and promises in a value, also inside arrays, maps, sets and enumerable properties. */
function membersOf(value: unknown): (Resource | Promise<unknown>)[] {
  if (value instanceof Resource) return [value];
  const [found, objects] = [[] as (Resource | Promise<unknown>)[], new Set<object>()];
  const visit = (member: unknown) => {
    if (typeof member === "object" && member && !ArrayBuffer.isView(member)) objects.add(member);
  };
  visit(value);
  // Iteration reaches what is added meanwhile, once.
  for (const object of objects) {
    if (object instanceof Resource || object instanceof Promise) found.push(object);
    else if (object instanceof Map || object instanceof Set) object.forEach(visit);
    else Object.values(object).forEach(visit);
  }
  return found;
}

class Temporaries {
  readonly #resources = new Set<Resource>();
  readonly #calls = new WeakSet<Promise<unknown>>();
  #hasEnded = false;

  add(resource: Resource): void {
    // A call can still be running when another has thrown.
    if (this.#hasEnded) resource.release();
    else this.#resources.add(resource);
  }

  /** `outer` gets those of its resources that `work` returns. */
  async run<T>(work: (scope: Scope) => T | Promise<T>, outer?: Temporaries): Promise<T> {
    if (typeof work !== "function") check.expected("work", "a function", work);
    if (work.length === 0) {
      const example = "tidy(async ({ matmul }) => matmul(a, b))";
      check.refuse(`\`work\` must take the scope and call its operations, as in \`${example}\``);
    }
    try {
      const result = await work(this.#scope());
      const members = membersOf(result);
      if (members.some((member) => member instanceof Promise && this.#calls.has(member))) {
        check.refuse("the result holds the promise of an operation: an `await` is missing");
      }
      for (const member of members) {
        if (member instanceof Resource && this.#resources.delete(member)) outer?.add(member);
      }
      return result;
    } finally {
      this.#hasEnded = true;
      for (const resource of this.#resources) resource.release();
    }
  }

  #scope(): Scope {
    const noted = (call: Promise<unknown>) => (this.#calls.add(call), call);
    const scope: Record<string, unknown> = {
      track: (value: unknown) => noted(this.#track(value)),
      tidy: (work: (scope: Scope) => unknown) => noted(new Temporaries().run(work, this)),
    };
    for (const [name, operation] of OPERATIONS) {
      scope[name] = (...args: unknown[]) =>
        noted(this.#track(Reflect.apply(operation, undefined, args)));
    }
    return scope as Scope;
  }

  async #track(promise: unknown): Promise<unknown> {
    const value = await promise;
    for (const member of membersOf(value)) {
      if (member instanceof Resource) this.add(member);
      else check.refuse("what was passed to `track` holds a promise: an `await` is missing");
    }
    return value;
  }
}

/**
 * Runs `work`, and then releases the results of the scope's operations, except those that it
 * returns. It also does so if `work` throws. Scopes may overlap.
 *
 * ```ts
 * const y = await tidy(async ({ matmul, relu }) => relu(await matmul(a, b)));
 * ```
 */
export function tidy<T>(work: (scope: Scope) => T | Promise<T>): Promise<T> {
  return new Temporaries().run(work);
}
