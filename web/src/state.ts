// What operations change as they run: a cache of keys and values, and a source of random numbers.

import { Arguments } from "./arguments.js";
import { Resource } from "./resource.js";

/** One layer's keys and values. `kvCache` makes one, and `attention` appends to it. */
export class KvCache extends Resource {
  /** The number of tokens that it holds after all earlier calls. */
  async length(): Promise<number> {
    const [connection, id] = Resource.locate(this, new Arguments("length"), "the cache");
    return (await connection.call("describe", id)).shape[2]!;
  }

  /** Forgets all but the first `length` tokens. */
  async truncate(length: number): Promise<void> {
    const check = new Arguments("truncate");
    const [connection, id] = Resource.locate(this, check, "the cache");
    await connection.call("truncate", id, check.size("length", length));
  }
}

/** A source of random numbers, which advances with each use. `generator` makes one. */
export class Generator extends Resource {
  // Without a member of its own, TypeScript would take any resource for a generator.
  declare private readonly brand: never;
}
