//! What is timed. Each implementation gets the same inputs, and must give the same result.

use kernels::f16;
use serde::{Deserialize, Serialize};

/// The peers know each by its name in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Matmul,
    MatmulF16,
    Linear,
    LinearInt8,
    LinearInt4,
    Attention,
    AttentionF16,
    Lora,
    LoraUpdate,
    Softmax,
    LayerNorm,
    Rope,
    Adam,
    Add,
    SumRows,
    Sum,
    /// [`LAUNCHES`] small sums of rows, which no implementation can fuse.
    Launches,
    Prefill,
    Decode,
    TrainingStep,
    /// One of `tensors.rs`, which its name tells.
    Tensor,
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
pub struct Benchmark {
    pub name: String,
    pub operation: Operation,
    pub shapes: Vec<Vec<usize>>,
    /// How many runs are queued before each wait for the device.
    pub queued: u32,
}

impl Benchmark {
    pub fn new(name: &str, operation: Operation, shapes: &[&[usize]]) -> Self {
        let shapes = shapes.iter().map(|shape| shape.to_vec()).collect();
        Self { name: name.into(), operation, shapes, queued: 1 }
    }

    /// With the sizes that tell most about it.
    pub fn title(&self) -> String {
        use Operation::*;
        let (first, last) = (&self.shapes[0], &self.shapes[self.shapes.len() - 1]);
        let sizes = match self.operation {
            Matmul | MatmulF16 => [first, &last[last.len() - 1..]].concat(),
            Linear | LinearInt8 | LinearInt4 | Lora => [first, &last[..1]].concat(),
            Attention | AttentionF16 => last[1..].to_vec(),
            _ => first.clone(),
        };
        format!("{} {}", self.name, Vec::from_iter(sizes.iter().map(usize::to_string)).join("×"))
    }

    pub fn uses_model(&self) -> bool {
        matches!(self.operation, Operation::Prefill | Operation::Decode | Operation::TrainingStep)
    }

    pub fn has_reference(&self) -> bool {
        !self.uses_model() && self.operation != Operation::Tensor
    }

    pub fn is_f16(&self) -> bool {
        matches!(self.operation, Operation::MatmulF16 | Operation::AttentionF16)
    }

    pub fn len(&self, input: usize) -> usize {
        self.shapes[input].iter().product()
    }

    /// Seeded values from -1 to 1, or for the model whole numbers under 4,096.
    pub fn inputs(&self) -> Vec<Vec<f32>> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut value = || match (self.uses_model(), self.is_f16()) {
            (true, _) => random.u16(..4096).into(),
            (_, true) => f16::from_f32(2.0 * random.f32() - 1.0).to_f32(),
            (_, false) => 2.0 * random.f32() - 1.0,
        };
        (0..self.shapes.len())
            .map(|input| (0..self.len(input)).map(|_| value()).collect())
            .collect()
    }

    /// The floating-point operations of a product, and the bytes that a run must move.
    pub fn cost(&self, outputs: usize) -> [f64; 2] {
        use Operation::*;
        let (inputs, first) = ((0..self.shapes.len()).map(|i| self.len(i)), &self.shapes[0]);
        let (values, depth) = (inputs.sum::<usize>() + outputs, first[first.len() - 1]);
        let bytes = values * if self.is_f16() { 2 } else { 4 };
        let quantised =
            |bits: usize| 4 * (self.len(0) + outputs) + self.len(1) * (32 * bits + 16) / 256;
        let (products, bytes) = match self.operation {
            Matmul | MatmulF16 | Linear => (outputs * depth, bytes),
            LinearInt8 => (outputs * depth, quantised(8)),
            LinearInt4 => (outputs * depth, quantised(4)),
            Lora | LoraUpdate => ((values - self.len(0) - outputs) * first[0], bytes),
            // A causal mask hides a triangle.
            Attention | AttentionF16 => (outputs * (2 * self.shapes[1][2] - first[2] + 1), bytes),
            Adam => (0, 4 * 7 * outputs),
            MultiplyAdd => (outputs * crate::peaks::MULTIPLY_ADDS, 0),
            Launches | Prefill | Decode | TrainingStep | Tensor => (0, 0),
            Softmax | LayerNorm | Rope | Add | SumRows | Sum | Copy => (0, bytes),
        };
        [2.0 * products as f64, bytes as f64]
    }
}

/// The two that measure the machine: its bandwidth, and its arithmetic.
pub fn peaks(scale: f64) -> [Benchmark; 2] {
    [
        Benchmark::new("copy", Operation::Copy, &[&[(4096.0 * scale) as usize, 1024]]),
        Benchmark::new("multiply-add", Operation::MultiplyAdd, &[&[(262_144.0 * scale) as usize]]),
    ]
}

/// Each has `scale` times its usual work.
pub fn all(scale: f64) -> Vec<Benchmark> {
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
    let model = model([grown(256, 1.0).min(8192), grown(32, 3.0), grown(64, 1.0) + 1]);
    sizes.benchmarks().into_iter().chain(model).collect()
}

/// Small enough that every output can be checked. The first lies in quads, and the last does not.
pub fn small() -> Vec<Benchmark> {
    let sizes = |[tokens, inputs, outputs, dim]: [usize; 4]| Sizes {
        square: inputs,
        ragged: [tokens / 16, 2100 + inputs, outputs],
        tokens,
        layer: [inputs, outputs],
        weight: [outputs, inputs],
        heads: [2, tokens, dim],
        rows: [tokens / 8, 40 * inputs],
    };
    let operations = [[144, 256, 192, 64], [131, 67, 45, 38]].map(|each| sizes(each).benchmarks());
    operations.into_iter().flatten().chain(model([19, 3, 10])).collect()
}

/// With so many tokens each.
fn model([prefill, decode, training]: [usize; 3]) -> [Benchmark; 3] {
    [
        Benchmark::new("model, prefill", Operation::Prefill, &[&[prefill]]),
        Benchmark::new("model, decode", Operation::Decode, &[&[decode]]),
        Benchmark::new("model, training step", Operation::TrainingStep, &[&[training]]),
    ]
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
    fn benchmarks(self) -> Vec<Benchmark> {
        use Operation::*;
        let Self { square, ragged: [m, k, n], tokens, layer: [inputs, outputs], .. } = self;
        let Self { weight, heads: [heads, keys, dim], rows: rows @ [height, width], .. } = self;
        let (square, vector, head) = ([square; 2], [1, weight[1]], [1, heads, keys, dim]);
        let (batch, past, rank) = (tokens.div_ceil(4), [1, heads, height, dim], 16);
        // Each output of the update is checked against a sum over its whole row.
        let (wide, layer) = ((4 * width).min(4096), [&[tokens, inputs][..], &[outputs, inputs]]);
        vec![
            Benchmark::new("GEMM, square", Matmul, &[&square, &square]),
            Benchmark::new("GEMM, f16", MatmulF16, &[&square, &square]),
            Benchmark::new("GEMM, ragged", Matmul, &[&[m, k], &[k, n]]),
            Benchmark::new("GEMM, skinny", Matmul, &[&[tokens, inputs], &[inputs, outputs]]),
            Benchmark::new(
                "GEMM, batched",
                Matmul,
                &[&[batch, 2 * dim, dim], &[batch, dim, 2 * dim]],
            ),
            Benchmark::new("GEMM, one row", Matmul, &[&vector, &[weight[1], weight[0]]]),
            Benchmark::new("linear", Linear, &[&vector, &weight]),
            Benchmark::new("linear, int8", LinearInt8, &[&vector, &weight]),
            Benchmark::new("linear, int4", LinearInt4, &[&vector, &weight]),
            Benchmark::new("attention, prefill", Attention, &[&head, &head, &head]),
            Benchmark::new("attention, f16", AttentionF16, &[&head, &head, &head]),
            Benchmark::new("attention, decode", Attention, &[&[1, heads, 1, dim], &past, &past]),
            Benchmark::new("LoRA", Lora, &[layer[0], layer[1], &[rank, inputs], &[outputs, rank]]),
            Benchmark::new(
                "LoRA update",
                LoraUpdate,
                &[&[height / 8, wide], &[rank, wide], &[wide, rank]],
            ),
            Benchmark::new("softmax", Softmax, &[&rows]),
            Benchmark::new("layer norm", LayerNorm, &[&rows, &[width], &[width]]),
            Benchmark::new("RoPE", Rope, &[&[1, height.div_ceil(128), keys.min(1024), 2 * dim]]),
            Benchmark::new("Adam", Adam, &[&rows, &rows]),
            Benchmark::new("add", Add, &[&rows, &rows]),
            Benchmark::new("sum of rows", SumRows, &[&rows]),
            Benchmark::new("sum", Sum, &[&rows]),
            Benchmark::new(&format!("{LAUNCHES} launches"), Launches, &[&[4, 64]]),
        ]
    }
}
