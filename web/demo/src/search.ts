// Wires the search page up. `?model=` names another folder with the model's files.

import { KernelError, type Progress, openDevice } from "kernels-web";
import { describe, element, open, query, show } from "./page.js";
import { SentenceIndex } from "./sentences.js";

const MODEL = "https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2/resolve/main/";
const MATCHES = 5;

const button = element<HTMLButtonElement>("#search");
const bar = element<HTMLProgressElement>("#progress");

let index: SentenceIndex | undefined;
let embedded: string | undefined;
/** Why WebGPU was given up, once it has been. */
let lost: string | undefined;

function showProgress({ loaded, total }: Progress): void {
  const megabytes = (bytes: number) => (bytes / 1e6).toFixed(0);
  if (total) bar.value = loaded / total;
  const share = total ? `${megabytes(loaded)} of ${megabytes(total)}` : megabytes(loaded);
  show("#status", `Loading the model: ${share} MB…`);
}

async function load(): Promise<SentenceIndex> {
  const device = await (lost ? openDevice({ backend: "cpu" }) : open());
  show("#device", `Running on ${describe(device)}, because ${lost ?? device.status.reason}.`);
  show("#status", "Loading the model…");
  bar.removeAttribute("value");
  bar.hidden = false;
  try {
    const folder = new URL((query.get("model") ?? MODEL).replace(/\/?$/, "/"), location.href);
    return await SentenceIndex.load(device, folder, showProgress);
  } catch (thrown) {
    device.destroy();
    throw thrown;
  } finally {
    bar.hidden = true;
  }
}

async function timed<T>(work: () => Promise<T>): Promise<[T, string]> {
  const start = performance.now();
  return [await work(), `${(performance.now() - start).toFixed(0)} ms`];
}

async function search(): Promise<void> {
  const sentenceIndex = (index ??= await load());
  const text = element<HTMLTextAreaElement>("#sentences").value;
  if (text !== embedded) {
    const sentences = text.split("\n").filter((line) => line.trim());
    show("#status", "Embedding the sentences…");
    const [, time] = await timed(() => sentenceIndex.fill(sentences));
    show("#embedded", `${sentences.length} embedded in ${time}`);
    embedded = text;
  }
  const question = element<HTMLInputElement>("#query").value;
  const [matches, time] = await timed(() => sentenceIndex.search(question, MATCHES));
  const table = element<HTMLTableSectionElement>("#results");
  table.replaceChildren();
  for (const { sentence, similarity } of matches) {
    const row = table.insertRow();
    for (const text of [sentence, similarity.toFixed(2)]) row.insertCell().textContent = text;
  }
  show("#status", `Searched in ${time}.`);
}

/** Starts again on WebAssembly if WebGPU has failed. */
function recover(thrown: unknown): Promise<void> {
  const kinds = ["DeviceLost", "Driver", "Compilation"];
  if (lost || !(thrown instanceof KernelError) || !kinds.includes(thrown.kind)) throw thrown;
  index?.model.device.destroy();
  [index, embedded, lost] = [undefined, undefined, `the first device failed (${thrown.message})`];
  return search();
}

element("form").onsubmit = async (event) => {
  event.preventDefault();
  button.disabled = true;
  await search()
    .catch(recover)
    .catch((error: Error) => {
      element("#results").replaceChildren();
      show(
        "#status",
        `${index ? "The search failed" : "The model could not be loaded"}: ${error.message}.`,
      );
    });
  button.disabled = false;
};
button.disabled = false;
