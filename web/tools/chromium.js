// Starts headless Chromium: the one that `CHROMIUM` names, or the one on the path.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** WebGPU on the CPU. Without these, a machine with no GPU offers no adapter. */
export const SOFTWARE_WEBGPU = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"];

const OFFLINE = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-quic",
  "--disable-sync",
  "--no-first-run",
];

/** @param {string[]} flags */
export function launch(flags) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = ["chromium", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? paths.find(existsSync);
  if (!executablePath) throw new Error("there is no chromium on PATH, and CHROMIUM names none");
  return chromium.launch({ executablePath, args: [...OFFLINE, ...flags] });
}
