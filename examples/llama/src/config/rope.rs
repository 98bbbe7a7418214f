use std::f32::consts::TAU;

use crate::fields::Fields;

/// The settings of the rotary position embedding.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rope {
    /// The base of the frequencies.
    pub theta: f32,
    /// How the frequencies are stretched for a longer context, if they are.
    pub scaling: Option<RopeScaling>,
}

/// A way to stretch RoPE's frequencies.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum RopeScaling {
    /// Slows every frequency.
    Linear {
        /// The divisor.
        factor: f32,
    },
    /// Slows the low frequencies, keeps the high ones, and blends those between.
    Llama3 {
        /// The divisor of the low frequencies.
        factor: f32,
        /// A frequency is low if it makes fewer turns than this in the original context.
        low_freq_factor: f32,
        /// A frequency is high if it makes more turns than this.
        high_freq_factor: f32,
        /// The length of the original context.
        original_positions: usize,
    },
}

impl Rope {
    /// The angle per position of each of a head's `head_dim / 2` pairs, in f32 as in transformers.
    pub fn inverse_frequencies(&self, head_dim: usize) -> Vec<f32> {
        (0..head_dim / 2)
            .map(|pair| 1.0 / self.theta.powf((2 * pair) as f32 / head_dim as f32))
            .map(|frequency| self.scaling.map_or(frequency, |scaling| scaling.apply(frequency)))
            .collect()
    }

    /// Before version 5, transformers wrote `rope_theta` and `rope_scaling`; now both are in
    /// `rope_parameters`.
    pub(super) fn parse(config: &Fields, max_positions: usize) -> Result<Self, String> {
        let rope = match config.get::<Fields>("rope_scaling")? {
            Some(old) if !old.is_empty() => old,
            _ => config.get("rope_parameters")?.unwrap_or_default(),
        };
        for fields in [config, &rope] {
            let share = fields.positive("partial_rotary_factor", Some(1.0))?;
            if share != 1.0 {
                return Err(format!("`partial_rotary_factor` is {share}; only 1 is supported"));
            }
        }
        let kind = rope.get::<String>("rope_type")?.or(rope.get("type")?);
        let scaling = match kind.as_deref() {
            None | Some("default") => None,
            Some("linear") => Some(RopeScaling::Linear { factor: rope.positive("factor", None)? }),
            Some("llama3") => Some(RopeScaling::parse_llama3(config, &rope, max_positions)?),
            Some(other) => {
                return Err(format!(
                    "RoPE scaling is `{other}`; only `linear` and `llama3` are supported"
                ));
            }
        };
        let outer_theta = config.positive("rope_theta", Some(10_000.0))?;
        Ok(Self { theta: rope.positive("rope_theta", Some(outer_theta))?, scaling })
    }
}

impl RopeScaling {
    fn parse_llama3(config: &Fields, rope: &Fields, max_positions: usize) -> Result<Self, String> {
        let low = rope.positive("low_freq_factor", None)?;
        let high = rope.positive("high_freq_factor", None)?;
        if high < low {
            return Err(format!("`high_freq_factor` ({high}) is below `low_freq_factor` ({low})"));
        }
        let key = "original_max_position_embeddings";
        Ok(Self::Llama3 {
            factor: rope.positive("factor", None)?,
            low_freq_factor: low,
            high_freq_factor: high,
            original_positions: config.size(key, Some(rope.size(key, Some(max_positions))?))?,
        })
    }

    fn apply(self, frequency: f32) -> f32 {
        match self {
            Self::Linear { factor } => frequency / factor,
            Self::Llama3 {
                factor,
                low_freq_factor: low,
                high_freq_factor: high,
                original_positions,
            } => {
                let turns = original_positions as f32 / (TAU / frequency);
                if turns >= high {
                    return frequency;
                }
                let kept = ((turns - low) / (high - low)).max(0.0);
                (1.0 - kept) * frequency / factor + kept * frequency
            }
        }
    }
}
