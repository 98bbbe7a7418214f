//! Weights from the blocks of GGUF files, against what `gguf_blocks.py` recorded.

use kernels::Quantization::{self, *};
use kernels::{Device, Quantized, Tensor};

use super::device;
use super::support::{Outcome, values};

pub const TYPES: [Quantization; 8] = [Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q4K, Q5K, Q6K];

/// The bytes of one row, and its values.
fn recorded(quantization: Quantization) -> (Vec<u8>, Vec<f64>) {
    let all: serde_json::Value = serde_json::from_str(include_str!("../gguf_blocks.json")).unwrap();
    let case = &all[format!("{quantization:?}").replace('K', "_K")];
    let numbers = |key: &str| case[key].as_array().unwrap().iter().map(|it| it.as_f64().unwrap());
    (
        numbers("bytes").map(|byte| byte as u8).collect(),
        numbers("values_times_4096").map(|x| x / 4096.0).collect(),
    )
}

/// Random integers with the recorded scales, in so many rows of at least so many values.
pub fn random_weight(
    device: &Device,
    quantization: Quantization,
    [rows, depth]: [usize; 2],
) -> Outcome<Quantized> {
    let ([values, size], recorded) = (quantization.gguf_block().unwrap(), recorded(quantization).0);
    let (depth, mut random) = (depth.next_multiple_of(values), fastrand::Rng::with_seed(1));
    let mut bytes = Vec::new();
    for block in recorded.chunks(size).cycle().take(rows * depth / values) {
        let is_scale = |at: usize| if quantization == Q6K { at >= 208 } else { at < 4 };
        bytes.extend((0..size).map(|at| if is_scale(at) { block[at] } else { random.u8(..) }));
    }
    Quantized::from_gguf(device, &bytes, quantization, [rows, depth])
}

#[test]
fn each_type_has_the_values_that_its_makers_give_it() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let ids = Tensor::from_slice(&device, &[17, 0, 19], &[3])?;
    for quantization in TYPES {
        // Only some rows are the recorded one. With no scale, the others are zeros.
        let ((bytes, row), is_set) = (recorded(quantization), |row: usize| row % 4 == 1);
        let all = Vec::from_iter(
            (0..19)
                .flat_map(|row| bytes.iter().map(move |&byte| if is_set(row) { byte } else { 0 })),
        );
        let weight = Quantized::from_gguf(&device, &all, quantization, [19, row.len()])?;
        let zeros = vec![0.0; row.len()];
        for (index, found) in values(&weight.dequantize::<f32>()?).chunks(row.len()).enumerate() {
            assert_eq!(
                found,
                if is_set(index) { &row } else { &zeros },
                "row {index} in {quantization:?}"
            );
        }
        let looked_up = values(&weight.embedding::<f32>(&ids)?);
        let (inside, past) = looked_up.split_at(2 * row.len());
        assert_eq!(inside, [row, zeros].concat(), "{quantization:?}");
        assert!(past.iter().all(|value| value.is_nan()), "{past:?}");
    }
    Ok(())
}

#[test]
fn an_embedding_has_rows_of_any_width() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for width in [0, 1, 37] {
        let table =
            Quantized::new(&super::support::sample::<f32>(&device, 1, &[20, width], 1.0).0, Int4)?;
        let rows = table.embedding::<f32>(&Tensor::from_slice(&device, &[19, 2], &[1, 2])?)?;
        let all = values(&table.dequantize::<f32>()?);
        assert_eq!(rows.shape(), [1, 2, width]);
        assert_eq!(values(&rows), [&all[19 * width..], &all[2 * width..3 * width]].concat());
    }
    Ok(())
}

#[test]
fn blocks_that_do_not_fit_are_refused() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let mut infinite = [0; 4 * 18];
    infinite[3 * 18 + 1] = 0x7c;
    let cases: [(&[u8], _, _, _); 5] = [
        (&[], Int8, [0, 32], "no type `Int8`"),
        (&[0; 144], Q4K, [1, 288], "multiple of 256"),
        (&[0; 33], Q8_0, [1, 32], "takes 34 bytes, but there are 33"),
        (&[], Q8_0, [usize::MAX, 64], "but there are 0"),
        (&infinite, Q4_0, [2, 64], "at [1, 32] is not finite"),
    ];
    for (bytes, quantization, shape, cause) in cases {
        let error =
            Quantized::from_gguf(&device, bytes, quantization, shape).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let error =
        Quantized::new(&Tensor::<f32>::zeros(&device, &[1, 32])?, Q4_0).unwrap_err().to_string();
    assert!(error.contains("from_gguf"), "{error}");
    assert_eq!(Quantized::from_gguf(&device, &[], Q6K, [3, 0])?.shape(), [3, 0]);
    Ok(())
}
