// Builds the package into `dist`, and the demo into `demo/dist`.

import { cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { WEB, bindgen, compile, run } from "./cargo.js";
import { writeOperations } from "./generate.js";
import { writeParts } from "./parts.js";
import { writeShaders } from "./shaders.js";

const at = (/** @type {string} */ path) => join(WEB, path);
const remove = (/** @type {string} */ path) => rmSync(at(path), { recursive: true, force: true });

/** @param {string} project */
function typescript(project) {
  run(process.execPath, [at("node_modules/typescript/bin/tsc"), "--project", at(project)]);
}

const modules = compile(["build", "-p", "kernels-web", "--lib", "--examples"]);
["dist", "src/generated", "src/wasm", "demo/dist", "demo/wasm"].forEach(remove);

bindgen(modules.shader_list, "src/wasm/lister", "list");
await writeShaders(at("src/wasm/lister"), at("src/wasm"));
remove("src/wasm/lister");

mkdirSync(at("src/generated"));
writeOperations(modules.kernels_web, at("src/generated"));
writeParts(modules.kernels_web, "src");
typescript(".");
cpSync(at("src/wasm"), at("dist/wasm"), { recursive: true });
for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) {
  cpSync(at(`../${licence}`), at(`dist/${licence}`));
}

bindgen(modules.demo, "demo/wasm", "demo");
typescript("demo");
