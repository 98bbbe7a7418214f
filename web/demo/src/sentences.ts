// A list of sentences that can be searched by meaning.

import { Tokenizer } from "@huggingface/tokenizers";
import { type Device, type Progress, type Tensor, openWeights, tidy } from "kernels-web";
import { type Config, MiniLm } from "./minilm.js";

const MOST_SENTENCES = 1000;

/** The sentences that are embedded at once. */
const BATCH = 32;

export interface Match {
  sentence: string;
  /** The cosine of the angle to the query. */
  similarity: number;
}

async function fetchJson<T>(url: URL): Promise<T> {
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return await response.json();
  } catch (thrown) {
    throw new Error(`${url} did not load: ${(thrown as Error).message}`);
  }
}

export class SentenceIndex {
  #sentences: string[] = [];
  #embeddings: Tensor | undefined;

  private constructor(
    readonly model: MiniLm,
    readonly tokenizer: Tokenizer,
  ) {}

  /** `folder` has the model's files, as on Hugging Face. */
  static async load(
    device: Device,
    folder: URL,
    onProgress?: (progress: Progress) => void,
  ): Promise<SentenceIndex> {
    const at = (name: string) => new URL(name, folder);
    const [config, vocabulary, settings] = await Promise.all([
      fetchJson<Config>(at("config.json")),
      fetchJson<object>(at("tokenizer.json")),
      fetchJson<object>(at("tokenizer_config.json")),
    ]);
    const [file] = await Promise.all([
      openWeights(at("model.safetensors"), { onProgress }),
      device.preload(...MiniLm.OPERATIONS, "topk"),
    ]);
    const model = await MiniLm.load(device, file, config);
    return new SentenceIndex(model, new Tokenizer(vocabulary, settings));
  }

  embed(sentences: string[]): Promise<Tensor> {
    return this.model.embed(sentences.map((sentence) => this.tokenizer.encode(sentence).ids));
  }

  /** Replaces the sentences that are searched. */
  async fill(sentences: string[]): Promise<void> {
    if (sentences.length === 0 || sentences.length > MOST_SENTENCES) {
      throw new Error(
        `there are ${sentences.length} sentences, and the page takes 1 to ${MOST_SENTENCES}`,
      );
    }
    const embeddings = await tidy(async ({ concat, track }) => {
      const batches = [];
      for (let start = 0; start < sentences.length; start += BATCH) {
        batches.push(await track(this.embed(sentences.slice(start, start + BATCH))));
      }
      return concat(batches, 0);
    });
    await this.model.device.sync();
    this.#embeddings?.release();
    [this.#sentences, this.#embeddings] = [sentences, embeddings];
  }

  /** The nearest sentences, the best first. */
  search(text: string, count: number): Promise<Match[]> {
    return tidy(async ({ linear, topk, track }) => {
      const scores = await linear(await track(this.embed([text])), this.#embeddings!);
      const best = await topk(scores, Math.min(count, this.#sentences.length));
      const [values, indices] = await Promise.all(best.map((part) => part.toTypedArray()));
      return Array.from(indices!, (index, rank) => ({
        sentence: this.#sentences[index]!,
        similarity: values![rank]!,
      }));
    });
  }
}
