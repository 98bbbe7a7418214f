// Runs the benchmark in headless Chromium. `--hardware` takes the machine's GPU, not SwiftShader.
// `ONLY` is a pattern that one of a race's contenders must match.

import { WEB } from "../tools/cargo.js";
import { SOFTWARE_WEBGPU, launch } from "../tools/chromium.js";
import { serve } from "../tools/serve.js";

const single = ["ours, calling thread", "ONNX Runtime, 1 thread"];
const double = ["ours, 2 workers", "ours, 1 worker", "ONNX Runtime, 2 threads"];
const gpu = ["ours, WebGPU", "ONNX Runtime, WebGPU"];
const RACES = [
  { size: 512, batch: 1, contenders: [...single, "plain loop", "reordered loop"] },
  { size: 1000, batch: 1, contenders: single },
  {
    size: 512,
    batch: 8,
    contenders: [
      "ours, 2 workers, no transfers",
      "ours, 1 worker, no transfers",
      "two separate halves",
    ],
  },
  { size: 512, batch: 8, contenders: double },
  { size: 1000, batch: 1, contenders: double },
  { size: 512, batch: 1, contenders: gpu },
];

const only = new RegExp(process.env.ONLY ?? "");

// ONNX Runtime's threads need an isolated page.
const headers = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};
const server = await serve(WEB, { headers });
const flags = process.argv.includes("--hardware")
  ? ["--enable-gpu", "--enable-unsafe-webgpu"]
  : SOFTWARE_WEBGPU;
const browser = await launch(flags);
try {
  console.log(`Chromium ${browser.version()}\n`);
  console.log(
    "| work | who | median ms | least ms | GFLOP/s | time over the first's | longest stall, ms |",
  );
  console.log("| --- | --- | --- | --- | --- | --- | --- |");
  for (const race of RACES.filter(({ contenders }) => contenders.some((name) => only.test(name)))) {
    const page = await browser.newPage();
    await page.goto(`${server.origin}/bench/`);
    const results = await page.evaluate(
      async (race) => (await import("./page.js")).run(race),
      race,
    );
    for (const { workload, name, milliseconds, least, work, stall } of results) {
      const [rate, ratio] = [work / milliseconds / 1e6, milliseconds / results[0].milliseconds];
      const figures = [
        milliseconds.toFixed(1),
        least.toFixed(1),
        rate.toFixed(1),
        ratio.toFixed(2),
        stall.toFixed(0),
      ];
      console.log(`| ${[workload, name, ...figures].join(" | ")} |`);
    }
    await page.close();
  }
} finally {
  await browser.close();
  server.close();
}
