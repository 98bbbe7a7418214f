// The package's public names.

export type { Adapter, Limits, MemoryStats, Status } from "./description.js";
export type { Device } from "./device.js";
export { type ErrorKind, KernelError } from "./errors.js";
export type { WasmSource } from "./module.js";
export { type DeviceOptions, openDevice } from "./open.js";
export * from "./operations.js";
export type { Tensor } from "./tensor.js";
