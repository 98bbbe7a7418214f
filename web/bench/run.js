// Runs the benchmark in headless Chromium. `--hardware` takes the machine's GPU, not SwiftShader.
// `ONLY` is a pattern for the JSON of a benchmark's settings, such as `minilm.*WebGPU`.

import { WEB } from "../tools/cargo.js";
import { SOFTWARE_WEBGPU, launch } from "../tools/chromium.js";
import { download, downloadMiniLm } from "../tools/model.js";
import { serve } from "../tools/serve.js";

const single = ["ours, calling thread", "ONNX Runtime, 1 thread"];
const double = ["ours, 2 workers", "ours, 1 worker", "ONNX Runtime, 2 threads"];
const gpu = ["ours, WebGPU", "ONNX Runtime, WebGPU"];
const small = [
  "ours, default with a GPU",
  "ours, default with no GPU",
  "ours, calling thread",
  "ours, WebGPU",
];
const MATMULS = [
  ...[8, 32, 64, 128, 192, 256].map((size) => ({ size, batch: 1, implementations: small })),
  { size: 512, batch: 1, implementations: [...single, "plain loop", "reordered loop"] },
  { size: 1000, batch: 1, implementations: single },
  {
    size: 512,
    batch: 8,
    implementations: [
      "ours, 2 workers, no transfers",
      "ours, 1 worker, no transfers",
      "two separate halves",
    ],
  },
  { size: 512, batch: 8, implementations: double },
  { size: 1000, batch: 1, implementations: double },
  { size: 512, batch: 1, implementations: gpu },
];

const sentences = (implementations, sizes) =>
  sizes.map(([batch, tokens]) => ({ batch, tokens, implementations }));
const SENTENCES = [
  ...sentences(single, [
    [1, 8],
    [1, 12],
    [1, 32],
    [1, 128],
    [16, 16],
    [8, 128],
  ]),
  ...sentences(
    ["ours, 2 workers", "ONNX Runtime, 2 threads"],
    [
      [1, 12],
      [16, 16],
    ],
  ),
  ...sentences(gpu, [
    [1, 12],
    [16, 16],
  ]),
];
const BENCHMARKS = [
  ...MATMULS.map((settings) => ({ script: "matmul", ...settings })),
  ...SENTENCES.map((settings) => ({ script: "minilm", ...settings })),
];

const only = new RegExp(process.env.ONLY ?? "");

// ONNX Runtime's threads need an isolated page.
const headers = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};
const mounts = {
  model: await downloadMiniLm(),
  onnx: await download("Xenova/all-MiniLM-L6-v2", ["onnx/model.onnx"]),
};
const server = await serve(WEB, { headers, mounts });
const flags = process.argv.includes("--hardware")
  ? ["--enable-gpu", "--enable-unsafe-webgpu"]
  : SOFTWARE_WEBGPU;
const browser = await launch(flags);
try {
  console.log(`Chromium ${browser.version()}\n`);
  console.log(
    "| benchmark | implementation | median ms | least ms | GFLOP/s | time over the first's | longest stall, ms |",
  );
  console.log("| --- | --- | --- | --- | --- | --- | --- |");
  for (const benchmark of BENCHMARKS.filter((settings) => only.test(JSON.stringify(settings)))) {
    const page = await browser.newPage();
    await page.goto(`${server.origin}/bench/`);
    const results = await page.evaluate(
      async (benchmark) => (await import(`./${benchmark.script}.js`)).run(benchmark),
      benchmark,
    );
    for (const { workload, name, milliseconds, least, work, stall } of results) {
      const [rate, ratio] = [work / milliseconds / 1e6, milliseconds / results[0].milliseconds];
      const figures = [
        Number(milliseconds.toPrecision(3)),
        Number(least.toPrecision(3)),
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
