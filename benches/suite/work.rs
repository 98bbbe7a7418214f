//! What is timed. Each contender gets the same inputs, and must give the same result.

use serde::{Deserialize, Serialize};

/// The peers know each by its name in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Matmul,
    Linear,
    LinearInt8,
    LinearInt4,
    Attention,
    Lora,
    LoraUpdate,
    Softmax,
    LayerNorm,
    Rope,
    Adam,
    Add,
    SumRows,
    Sum,
    /// [`LAUNCHES`] small sums of rows, which no contender can fuse.
    Launches,
    Prefill,
    Decode,
    TrainingStep,
    Copy,
    MultiplyAdd,
}

pub const LAUNCHES: usize = 100;
pub const LORA_SCALE: f32 = 2.0;
pub const EPS: f32 = 1e-5;
pub const ROPE_BASE: f32 = 10_000.0;
pub const LEARNING_RATE: f32 = 1e-3;

/// An operation, and the shapes of its inputs. The model's one input is its tokens.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    pub name: String,
    pub operation: Operation,
    pub shapes: Vec<Vec<usize>>,
}

impl Work {
    pub fn new(name: &str, operation: Operation, shapes: &[&[usize]]) -> Self {
        let shapes = shapes.iter().map(|shape| shape.to_vec()).collect();
        Self { name: name.into(), operation, shapes }
    }

    /// With the sizes that tell most about it.
    pub fn title(&self) -> String {
        use Operation::*;
        let (first, last) = (&self.shapes[0], &self.shapes[self.shapes.len() - 1]);
        let sizes = match self.operation {
            Matmul => [first, &last[last.len() - 1..]].concat(),
            Linear | LinearInt8 | LinearInt4 | Lora => [first, &last[..1]].concat(),
            Attention => last[1..].to_vec(),
            _ => first.clone(),
        };
        format!("{} {}", self.name, Vec::from_iter(sizes.iter().map(usize::to_string)).join("×"))
    }

    pub fn uses_model(&self) -> bool {
        matches!(self.operation, Operation::Prefill | Operation::Decode | Operation::TrainingStep)
    }

    pub fn len(&self, input: usize) -> usize {
        self.shapes[input].iter().product()
    }

    /// Seeded values from -1 to 1, or for the model whole numbers under 4,096.
    pub fn inputs(&self) -> Vec<Vec<f32>> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut value = || match self.uses_model() {
            true => random.u16(..4096).into(),
            false => 2.0 * random.f32() - 1.0,
        };
        (0..self.shapes.len())
            .map(|input| (0..self.len(input)).map(|_| value()).collect())
            .collect()
    }

    /// The floating-point operations of a product, and the bytes that the work must move.
    pub fn cost(&self, outputs: usize) -> [f64; 2] {
        use Operation::*;
        let (inputs, first) = ((0..self.shapes.len()).map(|i| self.len(i)), &self.shapes[0]);
        let (values, depth) = (inputs.sum::<usize>() + outputs, first[first.len() - 1]);
        let quantised =
            |bits: usize| 4 * (self.len(0) + outputs) + self.len(1) * (32 * bits + 16) / 256;
        let (products, bytes) = match self.operation {
            Matmul | Linear => (outputs * depth, 4 * values),
            LinearInt8 => (outputs * depth, quantised(8)),
            LinearInt4 => (outputs * depth, quantised(4)),
            Lora | LoraUpdate => ((values - self.len(0) - outputs) * first[0], 4 * values),
            // A causal mask hides a triangle.
            Attention => (outputs * (2 * self.shapes[1][2] - first[2] + 1), 4 * values),
            Adam => (0, 4 * 7 * outputs),
            MultiplyAdd => (outputs * crate::peaks::MULTIPLY_ADDS, 0),
            Launches | Prefill | Decode | TrainingStep => (0, 0),
            Softmax | LayerNorm | Rope | Add | SumRows | Sum | Copy => (0, 4 * values),
        };
        [2.0 * products as f64, bytes as f64]
    }
}

/// The two that measure the machine: its bandwidth, and its arithmetic.
pub fn peaks(scale: f64) -> [Work; 2] {
    [
        Work::new("copy", Operation::Copy, &[&[(4096.0 * scale) as usize, 1024]]),
        Work::new("multiply-add", Operation::MultiplyAdd, &[&[1 << 18]]),
    ]
}

/// The benchmark, with `scale` times the work in each entry.
pub fn all(scale: f64) -> Vec<Work> {
    let grown = |size: usize, root: f64| (size as f64 * scale.powf(root.recip())).round() as usize;
    // Sizes that are whole tiles stay so.
    let whole = |size, root| grown(size, root).next_multiple_of(16);
    let sizes = Sizes {
        square: whole(1024, 3.0),
        ragged: [1001, 777, 1111].map(|size| grown(size, 3.0) | 1),
        tokens: whole(128, 1.0),
        layer: [576, 1536],
        weight: [grown(4096, 2.0).next_multiple_of(128); 2],
        heads: [8, whole(1024, 2.0), 64],
        rows: [whole(4096, 1.0), 1024],
    };
    let model = [
        Work::new("model, prefill", Operation::Prefill, &[&[grown(256, 1.0)]]),
        Work::new("model, decode", Operation::Decode, &[&[grown(32, 1.0)]]),
        Work::new("model, training step", Operation::TrainingStep, &[&[grown(64, 1.0) + 1]]),
    ];
    sizes.works().into_iter().chain(model).collect()
}

/// Small enough that every output can be checked. The first lies in quads, and the last does not.
pub fn small() -> Vec<Work> {
    let sizes = |[tokens, inputs, outputs, dim]: [usize; 4]| Sizes {
        square: inputs,
        ragged: [tokens / 16, 2100 + inputs, outputs],
        tokens,
        layer: [inputs, outputs],
        weight: [outputs, inputs],
        heads: [2, tokens, dim],
        rows: [tokens / 8, 40 * inputs],
    };
    [[144, 256, 192, 64], [131, 67, 45, 38]]
        .into_iter()
        .flat_map(|each| sizes(each).works())
        .collect()
}

struct Sizes {
    square: usize,
    ragged: [usize; 3],
    tokens: usize,
    /// The inputs and the outputs of a linear layer.
    layer: [usize; 2],
    weight: [usize; 2],
    heads: [usize; 3],
    rows: [usize; 2],
}

impl Sizes {
    fn works(self) -> Vec<Work> {
        use Operation::*;
        let Self { square, ragged: [m, k, n], tokens, layer: [inputs, outputs], .. } = self;
        let Self { weight, heads: [heads, keys, dim], rows: rows @ [height, width], .. } = self;
        let (square, vector, head) = ([square; 2], [1, weight[1]], [1, heads, keys, dim]);
        let (batch, past, rank) = (tokens.div_ceil(4), [1, heads, height, dim], 16);
        let (wide, layer) = (4 * width, [&[tokens, inputs][..], &[outputs, inputs]]);
        vec![
            Work::new("GEMM, square", Matmul, &[&square, &square]),
            Work::new("GEMM, ragged", Matmul, &[&[m, k], &[k, n]]),
            Work::new("GEMM, skinny", Matmul, &[&[tokens, inputs], &[inputs, outputs]]),
            Work::new("GEMM, batched", Matmul, &[&[batch, 2 * dim, dim], &[batch, dim, 2 * dim]]),
            Work::new("GEMM, one row", Matmul, &[&vector, &[weight[1], weight[0]]]),
            Work::new("linear", Linear, &[&vector, &weight]),
            Work::new("linear, int8", LinearInt8, &[&vector, &weight]),
            Work::new("linear, int4", LinearInt4, &[&vector, &weight]),
            Work::new("attention, prefill", Attention, &[&head, &head, &head]),
            Work::new("attention, decode", Attention, &[&[1, heads, 1, dim], &past, &past]),
            Work::new("LoRA", Lora, &[layer[0], layer[1], &[rank, inputs], &[outputs, rank]]),
            Work::new(
                "LoRA update",
                LoraUpdate,
                &[&[height / 8, wide], &[rank, wide], &[wide, rank]],
            ),
            Work::new("softmax", Softmax, &[&rows]),
            Work::new("layer norm", LayerNorm, &[&rows, &[width], &[width]]),
            Work::new("RoPE", Rope, &[&[1, height.div_ceil(128), keys.min(1024), 2 * dim]]),
            Work::new("Adam", Adam, &[&rows, &rows]),
            Work::new("add", Add, &[&rows, &rows]),
            Work::new("sum of rows", SumRows, &[&rows]),
            Work::new("sum", Sum, &[&rows]),
            Work::new(&format!("{LAUNCHES} launches"), Launches, &[&[4, 64]]),
        ]
    }
}
