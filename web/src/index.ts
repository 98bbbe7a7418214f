// The package's public names.

export type { Adapter, Limits, MemoryStats, Status } from "./description.js";
export type { Device } from "./device.js";
export type { Values } from "./elements.js";
export { type ErrorKind, KernelError } from "./errors.js";
export type { TensorInfo } from "./files/header.js";
export type { FileOptions, FileSource, Progress } from "./files/source.js";
export { type LoadOptions, type Weights, openWeights } from "./files/weights.js";
export type * from "./generated/choices.js";
export * from "./generated/operations.js";
export type { OperationName } from "./generated/table.js";
export type { WasmSource } from "./module.js";
export { type DeviceOptions, openDevice } from "./open.js";
export type { Generator, KvCache } from "./state.js";
export type { Tensor } from "./tensor.js";
export { type Scope, tidy } from "./tidy.js";
