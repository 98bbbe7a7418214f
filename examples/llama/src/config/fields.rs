use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// A JSON object whose errors name the key, which serde's derived ones do not.
#[derive(Default, Deserialize)]
pub(super) struct Fields(Map<String, Value>);

impl Fields {
    /// A `null` counts as absent.
    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, String> {
        let value = self.0.get(key).unwrap_or(&Value::Null);
        Option::deserialize(value).map_err(|cause| format!("`{key}`: {cause}"))
    }

    /// Whether `key` is there, if only as `null`.
    pub(super) fn mentions(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Sizes fit in 32 bits, as a kernel's indices do, so a product of two cannot overflow.
    pub(super) fn size(&self, key: &str, default: Option<usize>) -> Result<usize, String> {
        match self.get::<u32>(key)?.map(|size| size as usize).or(default) {
            Some(0) => Err(format!("`{key}` is 0, but must be at least 1")),
            Some(size) => Ok(size),
            None => Err(format!("`{key}` is missing")),
        }
    }

    pub(super) fn positive(&self, key: &str, default: Option<f32>) -> Result<f32, String> {
        match self.get::<f32>(key)?.or(default) {
            Some(value) if value > 0.0 && value.is_finite() => Ok(value),
            Some(value) => Err(format!("`{key}` is {value}, but must be positive and finite")),
            None => Err(format!("`{key}` is missing")),
        }
    }

    /// No token id, one, or a list.
    pub(super) fn ids(&self, key: &str) -> Result<Vec<u32>, String> {
        match self.0.get(key) {
            Some(Value::Array(_)) => Ok(self.get(key)?.unwrap_or_default()),
            _ => Ok(Vec::from_iter(self.get::<u32>(key)?)),
        }
    }
}
