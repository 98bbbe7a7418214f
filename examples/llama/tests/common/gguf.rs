//! Writing GGUF files.

use serde_json::Value;

/// A name, the number of a type, a shape with the innermost axis last, and the bytes.
pub type Tensor = (String, u32, Vec<usize>, Vec<u8>);

pub fn write(metadata: &Value, tensors: &[Tensor]) -> Vec<u8> {
    let metadata = metadata.as_object().unwrap();
    let counts = [tensors.len(), metadata.len()].map(|count| (count as u64).to_le_bytes());
    let (mut file, mut data) =
        ([b"GGUF", &3u32.to_le_bytes()[..], counts.as_flattened()].concat(), Vec::new());
    for (key, value) in metadata {
        let (kind, bytes) = encode(value);
        file.extend([text(key), kind.to_le_bytes().into(), bytes].concat());
    }
    for (name, kind, shape, bytes) in tensors {
        file.extend(text(name).into_iter().chain((shape.len() as u32).to_le_bytes()));
        file.extend(shape.iter().rev().flat_map(|&len| (len as u64).to_le_bytes()));
        data.resize(data.len().next_multiple_of(32), 0);
        file.extend(kind.to_le_bytes().into_iter().chain((data.len() as u64).to_le_bytes()));
        data.extend(bytes);
    }
    file.resize(file.len().next_multiple_of(32), 0);
    [file, data].concat()
}

fn text(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

fn encode(value: &Value) -> (u32, Vec<u8>) {
    match value {
        Value::Bool(value) => (7, vec![u8::from(*value)]),
        Value::String(value) => (8, text(value)),
        Value::Array(all) => {
            let kind = all.first().map_or(0, |first| encode(first).0);
            let head = kind.to_le_bytes().into_iter().chain((all.len() as u64).to_le_bytes());
            (9, head.chain(all.iter().flat_map(|each| encode(each).1)).collect())
        }
        _ if let Some(whole) = value.as_u64() => (4, (whole as u32).to_le_bytes().into()),
        _ => (6, (value.as_f64().unwrap() as f32).to_le_bytes().into()),
    }
}
