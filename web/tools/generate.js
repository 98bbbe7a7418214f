// Writes the TypeScript of the operations, from the rows that `bindings/table` left in the module.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/**
 * @typedef {{ name: string, kind: string, type: string, isOptional: boolean, initial: string, doc: string }} Parameter
 * @typedef {{ name: string, doc: string, texts: string[], variants: string[] }} Choice
 * @typedef {{ name: string, part: string, isPublic: boolean, result: string, doc: string,
 *   parameters: Parameter[], options: Parameter[] }} Operation
 */

const TENSORS = ["AnyTensor", "Converted", "Float", "Indices", "Mask", "Quantized", "Weight"];

/** @type {Record<string, string>} The rest have the same name in both languages. */
const TYPES = {
  ...Object.fromEntries(
    ["usize", "isize", "u64", "f32", "f64", "Axis"].map((ty) => [ty, "number"]),
  ),
  bool: "boolean",
  String: "string",
  Bytes: "Uint8Array",
  Axes: "number | readonly number[]",
  Shape: "readonly number[]",
  OpenShape: "readonly number[]",
  Sizes: "readonly number[]",
  Numbers: "readonly number[] | Float32Array",
  PerAxis: "number | readonly number[]",
  // So that another tensor's type can be passed on. A quantised one is refused at run time.
  DType: "DType | Quantization",
  Operand: "Tensor | number",
  Tensors: "readonly Tensor[]",
};

const HEADING = "// Generated from bindings/table by tools/generate.js.\n\n";

const kindOf = (/** @type {string} */ rust) => (TENSORS.includes(rust) ? "Tensor" : rust);

/** @param {string} text */
function comment(text) {
  const lines = text.trim().split(/\n */);
  return `/**\n${lines.map((line) => ` * ${line}\n`).join("")} */\n`;
}

/**
 * @param {string} field
 * @param {Choice[]} choices
 * @returns {Parameter}
 */
function parameterOf(field, choices) {
  // `stringify!` may put spaces between tokens.
  const [name, rust, rustDefault] = field.replace(/\s/g, "").split("\x1d");
  const doc = field.split("\x1d")[3] ?? "";
  const kind = kindOf(rust.replace(/^Option<(.*)>$/, "$1"));
  const choice = choices.find(({ name }) => name === kind);
  const text = choice?.texts[choice.variants.indexOf(rustDefault.split("::")[1])];
  const initial = text ? JSON.stringify(text) : rustDefault.replace(/\.into\(\)$|\.0$/, "");
  const isOptional = rust.startsWith("Option<") || initial !== "";
  return { name, kind, type: TYPES[kind] ?? kind, isOptional, initial, doc };
}

/** @param {string} path */
function readTable(path) {
  const module = new WebAssembly.Module(readFileSync(path));
  const sections = WebAssembly.Module.customSections(module, "table");
  const text = sections.map((section) => new TextDecoder().decode(section)).join("");
  const records = text.split("\x1e").sort();
  const fieldsOf = (/** @type {string} */ tag) =>
    records
      .filter((record) => record.startsWith(tag))
      .map((record) => record.split("\x1f").slice(1));

  const choices = fieldsOf("choice").map(([name, doc, ...members]) => {
    const [texts, variants] = [0, 1].map((at) => members.map((member) => member.split("\x1d")[at]));
    return { name, doc, texts, variants };
  });
  const operations = fieldsOf("operation").map(
    ([path, visibility, name, result, doc, ...fields]) => {
      const all = fields.map((field) => parameterOf(field, choices));
      return {
        name: name.replace("r#", ""),
        part: path.split("::").at(-1) ?? "",
        isPublic: visibility.trim() === "pub",
        result,
        doc,
        parameters: all.filter(({ doc }) => !doc),
        options: all.filter(({ doc }) => doc),
      };
    },
  );
  return { choices, operations };
}

/** @param {Operation} operation */
function declaration({ name, result, doc, parameters, options }) {
  const holder = `${name[0].toUpperCase()}${name.slice(1)}Options`;
  const members = options.map(({ name, type, initial, doc }) => {
    const text = initial ? `${doc.trim()} The default is ${initial}.` : doc;
    return `${comment(text)}${name}?: ${type} | undefined;\n`;
  });
  const list = parameters.map(
    ({ name, type, isOptional }) => `${name}${isOptional ? "?" : ""}: ${type}`,
  );
  const names = parameters.map(({ name }) => name);
  if (options.length > 0) {
    list.push(`options?: ${holder}`);
    names.push("options");
  }
  const defaults = parameters
    .filter(({ initial }) => initial)
    .map(({ name, initial }) => `@param ${name} The default is ${initial}.\n`);
  const type = result.startsWith("(") ? "[values: Tensor, indices: Tensor]" : kindOf(result);
  return [
    options.length > 0 ? `export interface ${holder} {\n${members.join("")}}\n\n` : "",
    comment(doc + defaults.join("")),
    `export function ${name}(${list.join(", ")}): Promise<${type}> {\n`,
    `  return call("${name}", [${names.join(", ")}]);\n}\n`,
  ].join("");
}

/**
 * @param {Operation[]} operations
 * @param {Choice[]} choices
 */
function functions(operations, choices) {
  const text = operations.map(declaration).join("\n");
  const imports = Object.entries({
    "../device.js": ["Device"],
    "../state.js": ["Generator", "KvCache"],
    "../tensor.js": ["Tensor"],
    "./choices.js": choices.map(({ name }) => name),
  }).map(([path, names]) => {
    const used = names.filter((name) => new RegExp(`[:<|] ?${name}\\b`).test(text));
    return used.length > 0 ? `import type { ${used.join(", ")} } from "${path}";\n` : "";
  });
  return `import { call } from "../call.js";\n${imports.join("")}\n${text}`;
}

/** @param {Operation[]} operations */
function table(operations) {
  const kinds = (/** @type {Parameter[]} */ list) =>
    Object.fromEntries(
      list.map(({ name, kind, isOptional }) => [name, kind + (isOptional ? "?" : "")]),
    );
  const rows = operations.map(({ name, part, result, parameters, options }) => {
    const row = {
      part,
      parameters: kinds(parameters),
      options: options.length > 0 ? kinds(options) : undefined,
      result: result.startsWith("(") ? "Tensor" : kindOf(result),
    };
    return `  ${name}: ${JSON.stringify(row)},\n`;
  });
  const union = (/** @type {boolean} */ wanted) =>
    operations
      .flatMap(({ name, isPublic }) => (isPublic === wanted ? [`"${name}"`] : []))
      .join(" | ");
  return `export interface Row {
  part: string;
  parameters: Record<string, string>;
  options?: Record<string, string>;
  result: "Tensor" | "KvCache" | "Generator";
}

export type OperationName = ${union(true)};

export const TABLE: Record<OperationName | ${union(false)}, Row> = {\n${rows.join("")}};\n`;
}

/**
 * @param {string} module
 * @param {string} folder
 */
export function writeOperations(module, folder) {
  const { choices, operations } = readTable(module);
  const write = (/** @type {string} */ name, /** @type {string} */ text) =>
    writeFileSync(join(folder, name), HEADING + text);

  const unions = choices.map(
    ({ name, doc, texts }) => `${comment(doc)}export type ${name} = "${texts.join('" | "')}";\n\n`,
  );
  const lists = JSON.stringify(Object.fromEntries(choices.map(({ name, texts }) => [name, texts])));
  const constant = `/** @internal */\nexport const CHOICES: Record<string, string[]> = ${lists};\n`;
  write("choices.ts", unions.join("") + constant);
  write("table.ts", table(operations));
  write(
    "operations.ts",
    functions(
      operations.filter(({ isPublic }) => isPublic),
      choices,
    ),
  );
  write(
    "internal.ts",
    functions(
      operations.filter(({ isPublic }) => !isPublic),
      choices,
    ),
  );
}
