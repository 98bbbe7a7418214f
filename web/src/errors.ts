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

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** The bindings put the kind in an error's name. */
export function toKernelError(thrown: unknown): KernelError {
  if (thrown instanceof KernelError) return thrown;
  const kind = KINDS.find((kind) => thrown instanceof Error && thrown.name === kind);
  return new KernelError(kind ?? "Driver", messageOf(thrown));
}
