// Builds Rust for the browser.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const WEB = fileURLToPath(new URL("..", import.meta.url));
const TARGET = "wasm32-unknown-unknown";

/** @param {NodeJS.ProcessEnv} env */
function hasTarget(env) {
  const args = ["--print", "target-libdir", "--target", TARGET];
  const { stdout } = spawnSync("rustc", args, { env, encoding: "utf8" });
  return Boolean(stdout) && existsSync(stdout.trim());
}

/** The Rust on the path if it has the target, or else the one that `.ci/install` has put aside. */
function toolchain() {
  const { env } = process;
  if (hasTarget(env)) return env;
  const bin = join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "kernel-ci/cross/bin");
  const spare = {
    ...env,
    PATH: bin + delimiter + env.PATH,
    // Two versions of Rust would keep undoing each other's work.
    CARGO_TARGET_DIR: join(env.CARGO_TARGET_DIR || join(WEB, "../target"), "wasm"),
  };
  if (hasTarget(spare)) return spare;
  throw new Error(`Rust has no ${TARGET}: run \`rustup target add ${TARGET}\`, or .ci/install`);
}

/**
 * Runs a program from the repository's root, and returns what it printed.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
export function run(program, args, env) {
  const { status, stdout, error } = spawnSync(program, args, {
    env,
    cwd: join(WEB, ".."),
    encoding: "utf8",
    maxBuffer: Infinity,
    stdio: ["ignore", "pipe", "inherit"],
  });
  if (status === 0) return stdout;
  // Cargo's lines of JSON would bury the error, which it has printed already.
  const cause = error?.message ?? stdout.replace(/^\{"reason".*\n/gm, "");
  throw new Error(`\`${program} ${args.join(" ")}\` failed: ${cause}`);
}

/**
 * Runs Cargo, and returns the path of each program or WebAssembly module by its target's name.
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {Record<string, string>}
 */
export function artifacts([command, ...args], env) {
  const lines = run(
    "cargo",
    [command, "--message-format=json-render-diagnostics", ...args],
    env,
  ).trim();
  const entries = lines.split("\n").flatMap((line) => {
    /** @type {{ target?: { name: string }, executable?: string, filenames?: string[] }} */
    const { target, executable, filenames } = JSON.parse(line);
    const path = executable ?? filenames?.find((name) => name.endsWith(".wasm"));
    return target && path ? [[target.name, path]] : [];
  });
  return Object.fromEntries(entries);
}

/** @param {string[]} args A Cargo command that builds. */
export function compile([command, ...args]) {
  return artifacts([command, "--profile", "web", "--target", TARGET, ...args], toolchain());
}

/**
 * Writes `NAME.js`, its types and `NAME_bg.wasm` to a folder of the package.
 * @param {string} module
 * @param {string} folder
 * @param {string} name
 */
export function bindgen(module, folder, name) {
  tool("bind", module, join(WEB, folder), name);
}

/**
 * Runs the program in `bindgen`, and returns what it printed.
 * @param {string[]} args
 */
export function tool(...args) {
  return run("cargo", ["run", "--quiet", "-p", "web-bindgen", "--", ...args], toolchain());
}
