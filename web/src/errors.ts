// The one exception that the package throws.

const KINDS = [
  "NoDevice",
  "InvalidArgument",
  "Unsupported",
  "OutOfMemory",
  "Compilation",
  "DeviceLost",
  "Driver",
  "Download",
  "InvalidFile",
] as const;

/** The variants of Rust's `kernels::Error`, and two for files. Later versions may add more. */
export type ErrorKind = (typeof KINDS)[number];

/** Every failure of the package. The message names the cause and the values. */
export class KernelError extends Error {
  override readonly name = "KernelError";
  readonly kind: ErrorKind;

  constructor(kind: ErrorKind, message: string) {
    super(message);
    this.kind = kind;
  }
}

/** Whether WebAssembly stopped midway. An engine reports a full stack as an error of JavaScript's. */
export function isTrap(thrown: unknown): thrown is Error {
  if (thrown instanceof WebAssembly.RuntimeError) return true;
  return thrown instanceof Error && /call stack size|too much recursion/.test(thrown.message);
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** The bindings put the kind in an error's name. */
export function toKernelError(thrown: unknown): KernelError {
  if (thrown instanceof KernelError) return thrown;
  const kind = KINDS.find((kind) => thrown instanceof Error && thrown.name === kind);
  return new KernelError(kind ?? "Driver", messageOf(thrown));
}
