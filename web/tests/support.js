// What the tests share.

import { after, before } from "node:test";
import { WEB } from "../tools/cargo.js";
import { SOFTWARE_WEBGPU, launch } from "../tools/chromium.js";
import { serve } from "../tools/serve.js";

export const BROWSERS = { "with WebGPU": SOFTWARE_WEBGPU, "without WebGPU": [] };

export const BACKENDS = {
  WebGPU: { backend: "webgpu" },
  "the calling thread": { backend: "cpu", workers: 0 },
  workers: { backend: "cpu", workers: 2 },
};

/** SwiftShader, without its name and its mark as a fallback. */
export function playHardware() {
  const disguise = { isFallbackAdapter: false, architecture: "played", description: "" };
  for (const [name, value] of Object.entries(disguise)) {
    Object.defineProperty(GPUAdapterInfo.prototype, name, { get: () => value });
  }
}

/** The options of a test that takes the software adapter a long time. */
export const slow = { skip: Boolean(process.env.SKIP_SLOW) && "SKIP_SLOW is set" };

/** Stands for a tensor of random values, in the arguments of `page/operations.js`. */
export const random = (...shape) => ({ random: shape });

/** Opens a page whose globals `kernels` and `device` are the package and a device. */
export async function withDevice(open, options, prepare) {
  const page = await open(undefined, prepare);
  await page.evaluate(async (options) => {
    globalThis.kernels = await import("kernels-web");
    globalThis.device = await kernels.openDevice(options);
    globalThis.ones = (...shape) =>
      device.tensor(new Float32Array(shape.reduce((a, b) => a * b, 1)).fill(1), shape);
    globalThis.failureOf = (promise) =>
      promise.then(
        () => "it did not fail",
        (error) => `${error instanceof kernels.KernelError && error.kind}: ${error.message}`,
      );
  }, options);
  return page;
}

export const check = (page, ...call) =>
  page.evaluate(async (call) => (await import("./operations.js")).check(device, ...call), call);

/** A browser and a server for the enclosing suite. Gives a function that opens a page. */
export function useBrowser(flags, { root = WEB, mounts } = {}) {
  let browser, server;
  const options = root === WEB ? { home: "/demo/", mounts } : {};
  before(
    async () => ([browser, server] = await Promise.all([launch(flags), serve(root, options)])),
  );
  after(async () => {
    await browser?.close();
    server?.close();
  });
  return async (path = "/tests/page/", prepare = () => {}) => {
    const page = await browser.newPage();
    await prepare(page);
    await page.goto(server.origin + path);
    return page;
  };
}
