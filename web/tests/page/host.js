// Runs the Rust tests in a page. `tests/src/host/browser.rs` imports the other functions.

let current;
let [isUnparked, resume] = [false, undefined];

export const variable = (name) => current.variables[name];
export const testName = () => current.name;
export const reportSkip = (reason) => (current.skipped = reason);

export function reportPanic(message) {
  current.failure ??= message;
}

export function unpark() {
  isUnparked = true;
  resume?.();
}

export const park = new WebAssembly.Suspending(async () => {
  if (!isUnparked) await new Promise((resolve) => (resume = resolve));
  isUnparked = false;
});

const PREFIX = "test ";
let [loads, exports] = [0, undefined];

/** Starts a new instance of a module, and lists its tests. */
export async function load(address) {
  const bindings = await import(`${address}?${loads++}`);
  exports = await bindings.default();
  const names = Object.keys(exports).filter((name) => name.startsWith(PREFIX));
  return names.map((name) => name.slice(PREFIX.length)).sort();
}

/** After a failure, the instance is of no more use. */
export async function run(name, variables) {
  current = { name, variables };
  await WebAssembly.promising(exports[PREFIX + name])().catch((error) => reportPanic(error.stack));
  return { failure: current.failure, skipped: current.skipped };
}

// A browser grants at least the default limits. Tests ask for less, which is cheap to reach.
const { requestDevice } = GPUAdapter.prototype;
GPUAdapter.prototype.requestDevice = async function (descriptor) {
  const device = await requestDevice.call(this, descriptor);
  const limits = {};
  for (const name in device.limits) {
    limits[name] = descriptor.requiredLimits[name] ?? device.limits[name];
  }
  return Object.defineProperty(device, "limits", { value: limits });
};
