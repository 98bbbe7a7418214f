// Sentence embeddings from a BERT encoder, such as sentence-transformers' all-MiniLM-L6-v2.

import { type Device, type Scope, type Tensor, type Weights, tidy } from "kernels-web";

/** The keys of `config.json` that the model needs. */
export interface Config {
  num_hidden_layers: number;
  num_attention_heads: number;
  max_position_embeddings: number;
  layer_norm_eps: number;
}

/** A weight and its bias. */
type Pair = [Tensor, Tensor];

interface Layer {
  /** The queries', keys' and values' projections as one. */
  qkv: Pair;
  output: Pair;
  attentionNorm: Pair;
  up: Pair;
  down: Pair;
  mlpNorm: Pair;
}

interface Parameters {
  words: Tensor;
  /** With the embedding of the first token type added. */
  positions: Tensor;
  norm: Pair;
  layers: Layer[];
}

async function loadParameters(
  { add, concat, select, track }: Scope,
  device: Device,
  file: Weights,
  config: Config,
): Promise<Parameters> {
  const load = (name: string) => track(file.load(device, name, { floats: "float32" }));
  const pair = async (name: string): Promise<Pair> => [
    await load(`${name}.weight`),
    await load(`${name}.bias`),
  ];

  const layers: Layer[] = [];
  for (let index = 0; index < config.num_hidden_layers; index++) {
    const own = (name: string) => pair(`encoder.layer.${index}.${name}`);
    const parts = ["query", "key", "value"].map((part) => own(`attention.self.${part}`));
    const joined = async (member: 0 | 1) =>
      concat(
        (await Promise.all(parts)).map((pair) => pair[member]),
        0,
      );
    layers.push({
      qkv: [await joined(0), await joined(1)],
      output: await own("attention.output.dense"),
      attentionNorm: await own("attention.output.LayerNorm"),
      up: await own("intermediate.dense"),
      down: await own("output.dense"),
      mlpNorm: await own("output.LayerNorm"),
    });
  }
  const table = (name: string) => load(`embeddings.${name}_embeddings.weight`);
  const firstType = await select(await table("token_type"), 0, 0);
  return {
    words: await table("word"),
    positions: await add(await table("position"), firstType),
    norm: await pair("embeddings.LayerNorm"),
    layers,
  };
}

export class MiniLm {
  /** What `embed` calls, for `device.preload`. */
  static readonly OPERATIONS = [
    "add",
    "attention",
    "embedding",
    "layerNorm",
    "linear",
    "norm",
  ] as const;

  private constructor(
    readonly device: Device,
    readonly config: Config,
    readonly parameters: Parameters,
  ) {}

  static async load(device: Device, file: Weights, config: Config): Promise<MiniLm> {
    const parameters = await tidy((scope) => loadParameters(scope, device, file, config));
    return new MiniLm(device, config, parameters);
  }

  /** A vector of length 1 for each list of token ids. Their dot products tell how alike they are. */
  async embed(sentences: number[][]): Promise<Tensor> {
    const { device, config, parameters } = this;
    const [batch, tokens] = [sentences.length, Math.max(...sentences.map((ids) => ids.length))];
    if (tokens > config.max_position_embeddings) {
      const limit = config.max_position_embeddings;
      throw new Error(`a sentence has ${tokens} tokens, and the model reads at most ${limit}`);
    }
    const [padded, isToken] = [new Uint32Array(batch * tokens), new Float32Array(batch * tokens)];
    for (const [row, ids] of sentences.entries()) {
      padded.set(ids, row * tokens);
      isToken.fill(1, row * tokens, row * tokens + ids.length);
    }

    return tidy(async (scope) => {
      const { add, div, embedding, layerNorm, matmul, narrow, norm, squeeze, track } = scope;
      const ids = await track(device.tensor(padded, [batch, tokens]));
      const lengths = await track(device.tensor(Uint32Array.from(sentences, (ids) => ids.length)));
      const positions = await narrow(parameters.positions, 0, 0, tokens);
      let x = await add(await embedding(ids, parameters.words), positions);
      x = await layerNorm(x, ...parameters.norm, config.layer_norm_eps);
      for (const layer of parameters.layers) {
        const input = x;
        x = await scope.tidy((inner) => this.#encode(inner, layer, input, lengths));
        input.release();
      }
      // The mean of the tokens has the direction of their sum.
      const weights = await track(device.tensor(isToken, [batch, 1, tokens]));
      const sums = await squeeze(await matmul(weights, x), 1);
      return div(sums, await norm(sums, -1, true));
    });
  }

  async #encode(scope: Scope, layer: Layer, x: Tensor, lengths: Tensor): Promise<Tensor> {
    const { attention, layerNorm, linear, narrow, reshape, transpose } = scope;
    const { num_attention_heads: heads, layer_norm_eps: eps } = this.config;
    const [batch, tokens] = x.shape as [number, number];

    const qkv = await reshape(await linear(x, ...layer.qkv), [batch, tokens, 3 * heads, -1]);
    const all = await transpose(qkv, 1, 2);
    const part = (index: number) => narrow(all, 1, index * heads, heads);
    const [q, k, v] = await Promise.all([part(0), part(1), part(2)]);
    const mixed = await reshape(
      await transpose(await attention(q, k, v, { lengths }), 1, 2),
      x.shape,
    );
    x = await layerNorm(
      await linear(mixed, ...layer.output, { addend: x }),
      ...layer.attentionNorm,
      eps,
    );

    const hidden = await linear(x, ...layer.up, { activation: "gelu" });
    return layerNorm(await linear(hidden, ...layer.down, { addend: x }), ...layer.mlpNorm, eps);
  }
}
