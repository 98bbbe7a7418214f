// Calls to an object's methods, on this thread or on another. They take effect in order.

import { type ErrorKind, KernelError, toKernelError } from "./errors.js";
import { guarded } from "./module.js";

type Methods<T> = { [Name in keyof T]: (...args: never[]) => unknown };
type Send = (method: string, args: unknown[]) => Promise<unknown>;
type Question = { method: string; args: unknown[] };
type Answer = { value: unknown } | { kind: ErrorKind; message: string };

export class Channel<T extends Methods<T>> {
  readonly #send: Send;
  readonly #waiting = new Set<(error: unknown) => void>();
  #failure: KernelError | undefined;

  private constructor(send: Send) {
    this.#send = send;
  }

  static to<T extends Methods<T>>(target: T): Channel<T> {
    return new Channel((method, args) => invoke(target, { method, args }));
  }

  /** To the object that `serve` offers at the other end. */
  static through<T extends Methods<T>>(port: MessagePort): Channel<T> {
    const listeners: ((answer: Answer) => void)[] = [];
    port.onmessage = ({ data }: MessageEvent<Answer>) => listeners.shift()?.(data);
    return new Channel(async (method, args) => {
      post(port, { method, args });
      const answer = await new Promise<Answer>((resolve) => listeners.push(resolve));
      if ("value" in answer) return answer.value;
      throw new KernelError(answer.kind, answer.message);
    });
  }

  /** Takes the `Uint8Array`s among the arguments away from the caller. */
  call<Name extends keyof T & string>(method: Name, ...args: Parameters<T[Name]>) {
    const answer = this.unlessClosed(() => this.#send(method, args));
    return answer as Promise<Awaited<ReturnType<T[Name]>>>;
  }

  /** Waits for other work, and fails as a call does when the channel is closed. */
  unlessClosed<U>(work: () => Promise<U>): Promise<U> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      this.#waiting.add(reject);
      work()
        .then(resolve, reject)
        .finally(() => this.#waiting.delete(reject));
    });
  }

  /** Fails the calls that wait, and all later ones. */
  close(reason: KernelError): void {
    this.#failure ??= reason;
    for (const reject of this.#waiting) reject(this.#failure);
    this.#waiting.clear();
  }
}

/** Answers the calls that arrive at `port`, each after the one before has ended. */
export function serve<T extends Methods<T>>(port: MessagePort, target: T): void {
  let earlier = Promise.resolve();
  port.onmessage = ({ data }: MessageEvent<Question>) => {
    earlier = earlier.then(async () => {
      try {
        post(port, { value: await invoke(target, data) });
      } catch (thrown) {
        const { kind, message } = toKernelError(thrown);
        post(port, { kind, message });
      }
    });
  };
}

function invoke(target: object, { method, args }: Question): Promise<unknown> {
  return guarded(() => Reflect.apply(Reflect.get(target, method), target, args));
}

function post(port: MessagePort, message: Question | Answer): void {
  port.postMessage(message, buffersIn(message));
}

function buffersIn(value: unknown): Transferable[] {
  if (value instanceof Uint8Array) return [value.buffer as ArrayBuffer];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(buffersIn) : [];
}
