// Chromium's compiler judges all the WGSL that the macros make. `PLACEMENTS` sets a corpus's size.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { before, describe, test } from "node:test";
import { shaders } from "../dist/shaders.js";
import { artifacts, run } from "../tools/cargo.js";
import { SOFTWARE_WEBGPU } from "../tools/chromium.js";
import { useBrowser } from "./support.js";

const programs = artifacts(["test", "--no-run"]);

/** A generated shader starts with its parameters, and ends with `main`. */
function shadersIn(program) {
  const pattern =
    /(?:(?:enable |diagnostic\()[\w ,)]+;\n+)*struct Params \{\n +group_base_x[^\0]*?\n@compute [^\0]*?\n\}\n/g;
  const found = readFileSync(program, "latin1").match(pattern) ?? [];
  return found.map((text) => Buffer.from(text, "latin1").toString());
}

describe("Chromium's compiler", () => {
  const open = useBrowser(SOFTWARE_WEBGPU);
  let page;
  before(async () => (page = await open()));

  /** The errors of each, or null if the adapter lacks a feature for it. */
  const judge = (sources) =>
    page.evaluate(async (sources) => {
      const { canCompile, errorsIn } = await import("./compiler.js");
      return Promise.all(sources.map((code) => (canCompile(code) ? errorsIn(code) : null)));
    }, sources);

  async function assertAccepted(t, named, least) {
    const verdicts = await judge(named.map(([, code]) => code));
    const refused = named.flatMap(([name], index) =>
      verdicts[index] ? `${name}: ${verdicts[index]}` : [],
    );
    assert.deepEqual(refused, []);
    const judged = verdicts.filter((verdict) => verdict !== null).length;
    t.diagnostic(
      `${judged} accepted; ${named.length - judged} need features that the adapter lacks`,
    );
    assert.ok(judged >= least * named.length && judged > 200, `only ${judged} were judged`);
  }

  const library = Promise.all(shaders.map(async ({ name, wgsl }) => [name, await wgsl()]));

  test("accepts the library's shaders", async (t) => assertAccepted(t, await library, 0.9));

  test("accepts those of the tests, the examples and the random programs", async (t) => {
    const [known, named] = [new Set((await library).map(([, code]) => code)), []];
    for (const [name, path] of Object.entries(programs)) {
      for (const code of shadersIn(path)) {
        if (!known.has(code)) named.push([`${name}, shader ${named.length}`, code]);
        known.add(code);
      }
    }
    for (const name of ["language", "batch", "checked", "runtime", "quickstart"]) {
      assert.ok(
        named.some(([label]) => label.startsWith(name)),
        `none was found in ${name}`,
      );
    }
    await assertAccepted(t, named, 0.5);
  });

  test("agrees with the analysis of uniformity", async (t) => {
    const lines = run(programs.placements, [process.env.PLACEMENTS ?? "200"])
      .trim()
      .split("\n");
    const corpus = lines.map((line) => JSON.parse(line));
    const direct = await judge(corpus.map(({ direct }) => direct));
    const emitted = await judge(corpus.map(({ emitted }) => emitted ?? ""));

    const counts = { both: 0, neither: 0, "only we": 0, "only Chromium": 0 };
    for (const [index, program] of corpus.entries()) {
      assert.equal(emitted[index], "", `we accept seed ${program.seed}:\n${program.rust}`);
      assert.match(direct[index], /^$|uniform control flow/, program.direct);
      const [we, chromium] = [program.emitted !== null, direct[index] === ""];
      counts[we ? (chromium ? "both" : "only we") : chromium ? "only Chromium" : "neither"]++;
      if (chromium && !we) t.diagnostic(`we refuse seed ${program.seed}`);
    }
    t.diagnostic(`accepted by ${JSON.stringify(counts)}`);
    assert.ok(Math.min(counts.both, counts.neither) > corpus.length / 5, "the corpus is lopsided");
    assert.ok(counts["only Chromium"] <= corpus.length / 100, "we refuse too much");
  });
});
