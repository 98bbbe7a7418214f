// What lives on a device, as its user holds it.

/// <reference lib="esnext.disposable" preserve="true" />

import type { Arguments } from "./arguments.js";
import type { Connection } from "./connection.js";

// A device that is gone has nothing left to free.
const free = (connection: Connection, id: number) => connection.call("release", id).catch(() => {});

const forgotten = new FinalizationRegistry<[Connection, number]>((held) => free(...held));

/** A tensor, a cache or a generator. It holds memory on a device until it is released. */
export class Resource {
  readonly #connection: Connection;
  #id: number | undefined;

  /** @internal */
  constructor(connection: Connection, { id }: { id: number }) {
    this.#connection = connection;
    this.#id = id;
    forgotten.register(this, [connection, id], this);
  }

  /**
   * Gives the memory back, once no view shares it. Calls that have been made already are not harmed,
   * and a second release does nothing. The garbage collector does this too, but late: it cannot see
   * the size.
   */
  release(): void {
    if (this.#id === undefined) return;
    forgotten.unregister(this);
    free(this.#connection, this.#id);
    this.#id = undefined;
  }

  /** Releases it at the end of a `using` block. */
  [Symbol.dispose](): void {
    this.release();
  }

  /** @internal */
  static locate(resource: Resource, check: Arguments, subject: string): [Connection, number] {
    return [resource.#connection, resource.#id ?? check.refuse(`${subject} has been released`)];
  }
}
