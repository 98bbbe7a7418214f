use std::fs;
use std::path::Path;

use kernel_tests::device;
use kernels::*;

use crate::support::random;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn written(path: &Path, header: &str, data: &[u8]) -> Result<SafeTensors, FileError> {
    fs::write(path, [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat())
        .unwrap();
    SafeTensors::open(path)
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, FileError>, part: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(part) && message.contains(".safetensors"), "{message}");
}

#[test]
fn what_is_saved_loads_as_it_was() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let folder = tempfile::tempdir()?;
    let (path, values) = (folder.path().join("a.safetensors"), Vec::from_iter(0..1_100_000u32));
    let (long, view) = (
        Tensor::from_slice(&device, &values, &[values.len()])?,
        random::<bf16>(&device, &[3, 5])?.transpose(0, 1)?,
    );
    let (mask, none, weight) = (
        gt(&view, 0.0)?,
        Tensor::<i8>::zeros(&device, &[0, 2])?,
        Quantized::new(&view, Quantization::Int4)?,
    );
    save_safetensors(
        &path,
        &[("mask", &mask), ("long", &long), ("view", &view), ("none", &none), ("weight", &weight)],
    )?;

    let file = SafeTensors::open(&path)?;
    assert_fails(save_safetensors(&path, &[("a", &mask), ("a", &mask)]), "`a` is taken");
    assert_eq!(SafeTensors::open(&path)?.names(), ["long", "weight", "view", "mask", "none"]);
    assert!(
        save_safetensors(folder.path(), &[]).unwrap_err().to_string().contains("no ordinary file")
    );
    if cfg!(unix) {
        save_safetensors(&path, &[])?;
    }
    assert!(file.load::<u32>(&device, "long")?.to_vec()? == values);
    assert_eq!(file.load::<bool>(&device, "mask")?.to_vec()?, mask.to_vec()?);
    assert_eq!(file.load::<f32>(&device, "view")?.to_vec()?, view.to_dtype::<f32>()?.to_vec()?);
    assert_eq!(file.load::<i8>(&device, "none")?.shape(), [0, 2]);
    assert_eq!(
        file.load_quantized(&device, "weight")?.dequantize::<f32>()?.to_vec()?,
        weight.dequantize::<f32>()?.to_vec()?
    );
    assert_fails(file.load::<u32>(&device, "weight"), "use `load_quantized`");
    assert_fails(file.load_quantized(&device, "long"), "use `load`");
    assert_fails(file.load::<f32>(&device, "long"), "is U32, which does not load as F32");
    assert_fails(file.load::<f32>(&device, "other"), "no tensor `other`");
    assert_eq!(fs::read_dir(folder.path())?.count(), 1);
    Ok(())
}

/// The file has each quantisation of one weight, and the values that it stood for when it was saved.
#[test]
fn version_1_of_quantised_weights_still_loads() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let file = SafeTensors::open(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/library/families/quantized-v1.safetensors"
    ))?;
    for name in ["Int8", "Int4", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4K", "Q5K", "Q6K"] {
        let (weight, values) = (
            file.load_quantized(&device, name)?,
            file.load::<f32>(&device, &format!("{name}.values"))?,
        );
        assert_eq!(format!("{:?}", weight.quantization()), name);
        crate::variants::support::check(
            &weight.dequantize::<f32>()?,
            &crate::variants::support::values(&values),
            1e-6,
        );
    }
    Ok(())
}

#[test]
fn other_programs_types_load_or_say_why_not() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let folder = tempfile::tempdir()?;
    let path = &folder.path().join("b.safetensors");
    let one = |dtype: &str, data: &[u8]| {
        written(
            path,
            &format!(
                r#"{{"x":{{"dtype":"{dtype}","shape":[],"data_offsets":[0,{}]}}}}"#,
                data.len()
            ),
            data,
        )
    };
    assert_eq!(one("I64", &(-5i64).to_le_bytes())?.load::<i32>(&device, "x")?.item()?, -5);
    assert_eq!(one("F64", &1.5f64.to_le_bytes())?.load::<f16>(&device, "x")?.item()?.to_f32(), 1.5);
    assert_fails(
        one("I64", &(-5i64).to_le_bytes())?.load::<u32>(&device, "x"),
        "holds -5, which is no `u32`",
    );
    assert_fails(one("BOOL", &[2])?.load::<bool>(&device, "x"), "holds 2");
    assert_fails(one("F32", &[0; 2]), "header is invalid");

    let quantized = |entry: &str| {
        let header = format!(
            r#"{{"__metadata__":{{"kernels.quantized.x":"{entry}"}},"x":{{"dtype":"U32","shape":[1],"data_offsets":[0,4]}}}}"#
        );
        written(path, &header, &[0; 4])?.load_quantized(&device, "x")
    };
    assert_fails(quantized("2 Int4 1 32"), "version 2");
    assert_fails(quantized("1 Int4 1 32"), "does not fit its description");
    assert_fails(quantized("1 Int3 1 32"), "invalid description");
    let whole = fs::read(path)?;
    for (bytes, cause) in [
        (&whole[..whole.len() - 1], "truncated"),
        (b"", "truncated"),
        (b"version https://git-lfs.github.com", "Git LFS"),
        (b"PK\x03\x04 a zip archive", "not safetensors"),
    ] {
        fs::write(path, bytes)?;
        assert_fails(SafeTensors::open(path), cause);
    }
    Ok(())
}
