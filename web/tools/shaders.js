// Turns the library's shaders into JavaScript modules.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

/**
 * Writes `shaders.js`, which lists them, and one module for each text.
 * @param {string} lister The folder with the bindings of `shader_list.rs`.
 * @param {string} folder
 */
export async function writeShaders(lister, folder) {
  const bindings = await import(pathToFileURL(join(lister, "list.js")).href);
  bindings.initSync({ module: readFileSync(join(lister, "list_bg.wasm")) });
  /** @type {[string, string, string, number, ...number[]][]} */
  const shaders = bindings.list();

  mkdirSync(join(folder, "shaders"), { recursive: true });
  const rows = shaders.map(([name, wgsl, needs, sharedBytes, ...workgroupSize], index) => {
    const path = `./shaders/${index}.js`;
    writeFileSync(join(folder, path), `export default ${JSON.stringify(wgsl)};\n`);
    const features = needs.split(" | ").filter((feature) => feature !== "NONE");
    const facts = JSON.stringify({ name, features, workgroupSize, sharedBytes }).slice(1, -1);
    return `  { ${facts}, wgsl: async () => (await import("${path}")).default },\n`;
  });
  writeFileSync(join(folder, "shaders.js"), `export const list = [\n${rows.join("")}];\n`);
  writeFileSync(join(folder, "shaders.d.ts"), "export const list: never[];\n");
}
