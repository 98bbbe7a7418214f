//! From a WAV file to the log-mel spectrogram that Whisper reads.

use std::f32::consts::TAU;

use kernels::{Device, INFER, Padding, Tensor};

use crate::Result;
use crate::wav::Wav;

/// Whisper's samples a second.
pub const RATE: usize = 16_000;

/// The samples that it reads at a time.
pub const CHUNK: usize = 30 * RATE;

const WINDOW: usize = 400;
const HOP: usize = 160;

/// The sound of a WAV file, as one channel at [`RATE`].
pub fn read_wav(device: &Device, file: &[u8]) -> Result<Tensor> {
    let Wav { rate, channels, samples } = Wav::parse(file)?;
    if samples.is_empty()
        || !(1000..=1_000_000).contains(&rate)
        || !samples.iter().all(|sample| sample.is_finite())
    {
        return Err(format!(
            "it has {} samples at {rate} Hz, but needs some, all finite, at 1 to 1,000 kHz",
            samples.len()
        )
        .into());
    }
    let resampled = |samples: &[f32]| -> Result<Tensor> {
        let sound = kernels::mean(
            &Tensor::from_slice(device, samples, &[samples.len()])?.reshape(&[INFER, channels])?,
            1,
        )?;
        if rate == RATE {
            return Ok(sound);
        }
        // In whole seconds, both rates have the same frequencies. Those that do not fit are dropped.
        let (len, seconds) = (sound.len(), sound.len().div_ceil(rate));
        let spectrum = kernels::rfft(&kernels::pad(
            &sound,
            &[0, seconds * rate - len],
            Padding::Constant(0.0),
        )?)?;
        let sound =
            kernels::irfft(&spectrum, seconds * RATE)?.narrow(0, 0, (len * RATE).div_ceil(rate))?;
        Ok((sound * (RATE as f32 / rate as f32))?)
    };
    let chunks = samples.chunks(CHUNK / RATE * rate * channels).map(resampled);
    Ok(kernels::concat(&chunks.collect::<Result<Vec<_>>>()?, 0)?)
}

/// Slaney's triangular filters, as `[bands, frequencies]`.
pub fn mel_filters(device: &Device, bands: usize) -> Result<Tensor> {
    // The scale is linear up to 1 kHz, which is 15, and from there logarithmic.
    let growth = 6.4f64.ln() / 27.0;
    let hertz = |mel: f64| {
        if mel < 15.0 { mel * 200.0 / 3.0 } else { 1000.0 * ((mel - 15.0) * growth).exp() }
    };
    let (top, bins) = (15.0 + (RATE as f64 / 2000.0).ln() / growth, WINDOW / 2 + 1);
    let weight = |index: usize| {
        let [low, centre, high] =
            [0, 1, 2].map(|edge| hertz(top * (index / bins + edge) as f64 / (bands + 1) as f64));
        let frequency = (index % bins * RATE) as f64 / WINDOW as f64;
        let height = ((frequency - low) / (centre - low)).min((high - frequency) / (high - centre));
        (height.max(0.0) * 2.0 / (high - low)) as f32
    };
    Ok(Tensor::from_slice(device, &Vec::from_iter((0..bands * bins).map(weight)), &[bands, bins])?)
}

/// The `[bands, frames]` of at most [`CHUNK`] samples, which silence makes up to that.
pub fn log_mel(sound: &Tensor, filters: &Tensor) -> Result<Tensor> {
    let sound =
        kernels::pad(sound, &[0, CHUNK.saturating_sub(sound.len())], Padding::Constant(0.0))?;
    let frames = kernels::pad(&sound, &[WINDOW / 2; 2], Padding::Reflect)?
        .unfold(0, WINDOW, HOP)?
        .narrow(0, 0, CHUNK / HOP)?;
    let angles =
        (Tensor::<f32>::arange(sound.device(), 0.0, WINDOW as f32, 1.0)? * (TAU / WINDOW as f32))?;
    let hann = (0.5 - (kernels::cos(&angles)? * 0.5)?)?;
    let squares = kernels::square(&kernels::rfft(&(frames * hann)?)?)?;
    let energy = kernels::linear(filters, &(squares.select(2, 0)? + squares.select(2, 1)?)?)?;
    let level = kernels::log10(&kernels::maximum(&energy, 1e-10)?)?;
    let level = kernels::maximum(&level, (kernels::max(&level, None)? - 8.0)?)?;
    Ok(((level + 4.0)? / 4.0)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tone(time: f64) -> f64 {
        0.5 * (std::f64::consts::TAU * 440.0 * time).sin()
    }

    /// A second of the tone, after a chunk of odd length. A `kind` of 3 is floats.
    fn wav([kind, channels, rate, size]: [u32; 4], is_streamed: bool) -> Vec<u8> {
        let sample = |value: f64| match (kind, size) {
            (3, 4) => (value as f32).to_le_bytes().to_vec(),
            (3, _) => value.to_le_bytes().to_vec(),
            (_, 1) => vec![(128.0 * value + 128.5) as u8],
            _ => ((value * 2f64.powi(31)) as i32).to_le_bytes()[4 - size as usize..].to_vec(),
        };
        let data = Vec::from_iter(
            (0..rate * channels)
                .flat_map(|i| sample(tone(f64::from(i / channels) / f64::from(rate)))),
        );
        let format = [
            16,
            kind | channels << 16,
            rate,
            rate * channels * size,
            (channels * size) | size << 19,
        ];
        let len = if is_streamed { u32::MAX } else { data.len() as u32 };
        [
            b"RIFF\0\0\0\0WAVEfmt ",
            format.map(u32::to_le_bytes).as_flattened(),
            b"LIST\x01\0\0\0a\0data",
            &len.to_le_bytes(),
            &data,
        ]
        .concat()
    }

    const PLAIN: [u32; 4] = [1, 1, 16_000, 2];

    #[test]
    fn any_rate_and_format_gives_the_same_sound() -> Result<()> {
        let device = Device::cpu()?;
        for format in [
            PLAIN,
            [1, 2, 44_100, 3],
            [1, 1, 8_000, 1],
            [1, 1, 16_000, 4],
            [3, 6, 48_000, 4],
            [3, 1, 16_000, 8],
        ] {
            let sound = read_wav(&device, &wav(format, format[3] == 3))?.to_vec()?;
            assert_eq!(sound.len(), RATE);
            assert!(
                (0..RATE)
                    .all(|i| (f64::from(sound[i]) - tone(i as f64 / RATE as f64)).abs() < 0.01),
                "{format:?}"
            );
        }
        for (file, cause) in [
            (&wav(PLAIN, false)[..1000], "truncated"),
            (&wav([7, 1, 8_000, 1], false), "format 7"),
            (b"ID3", "not a WAV"),
        ] {
            assert!(read_wav(&device, file).unwrap_err().to_string().contains(cause));
        }
        Ok(())
    }

    #[test]
    fn a_tone_is_loudest_in_its_own_band() -> Result<()> {
        let device = Device::cpu()?;
        let levels = log_mel(&read_wav(&device, &wav(PLAIN, false))?, &mel_filters(&device, 80)?)?;
        assert_eq!(levels.shape(), [80, 3000]);
        // The bands are 37.2 Hz apart there.
        assert_eq!(kernels::argmax(&levels.select(1, 50)?, 0)?.item()?, 11);
        Ok(())
    }
}
