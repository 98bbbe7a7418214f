// What the tests share.

import { after, before } from "node:test";
import { WEB } from "../tools/cargo.js";
import { SOFTWARE_WEBGPU, launch } from "../tools/chromium.js";
import { serve } from "../tools/serve.js";

export const BROWSERS = { "with WebGPU": SOFTWARE_WEBGPU, "without WebGPU": [] };

/** A browser and a server for the enclosing suite. Gives a function that opens a page. */
export function useBrowser(flags, root = WEB) {
  let browser, server;
  before(async () => ([browser, server] = await Promise.all([launch(flags), serve(root)])));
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
