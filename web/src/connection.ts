// The calls to a device's engine. They keep their order, also while one waits for a download.

import type { Channel } from "./channel.js";
import { downloadPart } from "./download.js";
import type { Engine } from "./engine.js";

type Result<Name extends keyof Engine> = Promise<Awaited<ReturnType<Engine[Name]>>>;

export class Connection {
  readonly #channel: Channel<Engine>;
  readonly #linked = new Set(["core"]);
  readonly #linking = new Map<string, Promise<void>>();
  /** Settles when all calls so far have been sent. */
  #backlog: Promise<void> | undefined;

  constructor(channel: Channel<Engine>) {
    this.#channel = channel;
  }

  /** Whether a call would be sent at once. */
  get isIdle(): boolean {
    return this.#backlog === undefined;
  }

  call<Name extends keyof Engine>(method: Name, ...args: Parameters<Engine[Name]>): Result<Name> {
    return this.callWith("core", method, ...args);
  }

  /** Makes a call that needs a part of the library. */
  callWith<Name extends keyof Engine>(
    part: string,
    method: Name,
    ...args: Parameters<Engine[Name]>
  ): Result<Name> {
    const send = () => this.#channel.call(method, ...args);
    if (this.isIdle && this.#linked.has(part)) return send();
    const linked = this.link(part);
    // In an array, the answer is not waited for.
    const sent = Promise.allSettled([this.#backlog, linked]).then(() =>
      linked.then(() => [send()]),
    );
    const backlog = Promise.allSettled([sent]).then(() => {
      if (this.#backlog === backlog) this.#backlog = undefined;
    });
    this.#backlog = backlog;
    return sent.then(([answer]) => answer!) as Result<Name>;
  }

  /** After a failure, the next call tries again. */
  link(part: string): Promise<void> {
    if (this.#linked.has(part)) return Promise.resolve();
    const linking =
      this.#linking.get(part) ??
      this.#channel
        .unlessClosed(() => downloadPart(part))
        .then((chunks) => this.#channel.call("link", part, chunks))
        .then(() => void this.#linked.add(part))
        .finally(() => this.#linking.delete(part));
    this.#linking.set(part, linking);
    return linking;
  }
}
