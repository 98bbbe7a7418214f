// What a device says about itself.

/** Where a device computes, and why there. */
export interface Status {
  readonly backend: "webgpu" | "cpu";
  /** Why this backend was chosen: for a fallback, what was wrong with WebGPU. */
  readonly reason: string;
  /** The Web Workers that compute. With none, the CPU backend runs on the calling thread. */
  readonly workers: number;
}

/** The hardware behind a device. */
export interface Adapter {
  /** Browsers may keep it back. */
  readonly name: string;
  /** `"software"` is a WebGPU adapter that runs on the CPU. */
  readonly kind: "gpu" | "software" | "cpu";
  /** What kernels may use, such as `"SUBGROUPS"` and `"F16"`. */
  readonly features: readonly string[];
  readonly minSubgroupSize: number | undefined;
  readonly maxSubgroupSize: number | undefined;
}

/** What a device allows. */
export interface Limits {
  /** The size of one tensor. */
  readonly maxBufferBytes: number;
  /** The size of one argument of a kernel. */
  readonly maxBindingBytes: number;
  /** The buffers of one kernel. */
  readonly maxBuffers: number;
  /** The shared memory of one workgroup. */
  readonly maxSharedBytes: number;
  readonly maxWorkgroupInvocations: number;
  readonly maxWorkgroupSize: readonly [number, number, number];
}

/** The memory that holds a device's tensors. The pieces that other workers compute are not in it. */
export interface MemoryStats {
  /** Held by tensors that have not been released. */
  readonly liveBytes: number;
  /** Released, and kept for the next tensor. */
  readonly pooledBytes: number;
  /** The most that was live at once. Beside a GPU, the peak of the small tensors is added to it. */
  readonly peakBytes: number;
  /** Held for transfers to and from a GPU. */
  readonly stagingBytes: number;
  /** What `setMemoryBudget` set. */
  readonly budgetBytes: number | undefined;
  /** How often pooled memory was used again. */
  readonly hits: number;
  /** How often new memory was needed. */
  readonly allocations: number;
}
