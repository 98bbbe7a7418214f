// Downloads the files of a model from Hugging Face, for the tests and the benchmark to serve.

import { createWriteStream, existsSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";

const HUB = process.env.HF_ENDPOINT || "https://huggingface.co";
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "kernel-ci/models");

/**
 * Returns the folder that has the files, which stay there for the next run.
 * @param {string} model
 * @param {string[]} files
 */
export async function download(model, files) {
  const folder = join(CACHE, model);
  await mkdir(folder, { recursive: true });
  for (const file of files) {
    const [url, path] = [`${HUB}/${model}/resolve/main/${file}`, join(folder, basename(file))];
    if (existsSync(path)) continue;
    const response = await fetch(url);
    if (!response.ok || !response.body) throw new Error(`${url} answered ${response.status}`);
    // An interrupted download must not pass for a whole one.
    const partial = `${path}.${process.pid}`;
    await pipeline(response.body, createWriteStream(partial));
    await rename(partial, path);
  }
  return folder;
}

export const downloadMiniLm = () =>
  download("sentence-transformers/all-MiniLM-L6-v2", [
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
  ]);
