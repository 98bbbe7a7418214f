// The archive that `npm pack` makes, installed in a project of its own.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { WEB } from "../tools/cargo.js";
import { useBrowser } from "./support.js";

const project = mkdtempSync(join(tmpdir(), "kernels-web-"));
after(() => rmSync(project, { recursive: true }));

const run = (program, ...args) => execFileSync(program, args, { cwd: project, encoding: "utf8" });
const write = (name, text) => writeFileSync(join(project, name), text);

write("package.json", '{ "type": "module" }');
const archive = run("npm", "pack", "--ignore-scripts", "--silent", WEB).trim();
run("npm", "install", "--offline", "--no-audit", "--no-fund", `./${archive}`);

test("the WebAssembly is under 1 MB gzipped", (t) => {
  const module = readFileSync(join(project, "node_modules/kernels-web/dist/wasm/kernels_bg.wasm"));
  const { length } = gzipSync(module);
  t.diagnostic(`${length} bytes`);
  assert.ok(length < 1e6, `it has ${length} bytes`);
});

test("it runs in Node, on the CPU", () => {
  write(
    "node.js",
    `import { readFileSync } from "node:fs";
    import { matmul, openDevice } from "kernels-web";
    const wasm = readFileSync(new URL(import.meta.resolve("kernels-web/kernels_bg.wasm")));
    const device = await openDevice({ wasm });
    const x = await device.tensor(Float32Array.of(1, 2, 3, 4), [2, 2]);
    console.log(device.status.reason, ...(await (await matmul(x, x)).toFloat32Array()));`,
  );
  assert.match(run(process.execPath, "node.js"), /this is neither 7 10 15 22\n$/);
});

test("when memory is full it says so, and goes on after a release", () => {
  write(
    "full.js",
    `import { readFileSync } from "node:fs";
    import { openDevice, relu } from "kernels-web";
    const wasm = readFileSync(new URL(import.meta.resolve("kernels-web/kernels_bg.wasm")));
    const device = await openDevice({ wasm });
    const [x, kept] = [await device.tensor(new Float32Array(20_000).fill(3)), []];
    try {
      for (;;) kept.push(await relu(x));
    } catch (error) {
      console.log(error.kind, (await kept.pop().toFloat32Array())[0]);
    }
    kept.forEach((tensor) => tensor.release());
    console.log((await relu(x)).length);`,
  );
  assert.equal(
    run(process.execPath, "--wasm-max-mem-pages=1024", "full.js"),
    "OutOfMemory 3\n20000\n",
  );
});

describe("the README's program", () => {
  const open = useBrowser([], { root: project });

  test("has the right types, and prints what it says", async () => {
    const [, program] = readFileSync(join(WEB, "README.md"), "utf8").match(/```ts\n(.*?)```/s);
    write("main.ts", `${program}\n// @ts-expect-error\n() => matmul(1, 2);`);
    const options = ["--strict", "--module", "nodenext", "--target", "es2022"];
    run(process.execPath, join(WEB, "node_modules/typescript/bin/tsc"), ...options, "main.ts");

    const dist = "/node_modules/kernels-web/dist";
    const imports = {
      "kernels-web": `${dist}/index.js`,
      "kernels-web/shaders": `${dist}/shaders.js`,
    };
    write("index.html", `<script type="importmap">${JSON.stringify({ imports })}</script>`);
    const printed = await (
      await open("/")
    ).evaluate(async () => {
      const lines = [];
      console.log = (...values) => lines.push(values.join(" "));
      await import("/main.js");
      return lines;
    });
    assert.deepEqual(
      printed,
      [...program.matchAll(/console\.log.*\/\/ (.*)/g)].map((match) => match[1]),
    );
  });
});
