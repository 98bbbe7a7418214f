use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// A JSON object whose errors name the key, which serde's derived ones do not.
#[derive(Default, Deserialize)]
pub(crate) struct Fields(Map<String, Value>);

impl From<Map<String, Value>> for Fields {
    fn from(map: Map<String, Value>) -> Self {
        Self(map)
    }
}

impl Fields {
    /// A `null` counts as absent.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, String> {
        let value = self.0.get(key).unwrap_or(&Value::Null);
        Option::deserialize(value).map_err(|cause| format!("`{key}`: {cause}"))
    }

    pub(crate) fn required<T: DeserializeOwned>(&self, key: &str) -> Result<T, String> {
        self.get(key)?.ok_or_else(|| format!("`{key}` is missing"))
    }

    /// Whether `key` is there, if only as `null`.
    pub(crate) fn mentions(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// Whether `key` is there, and is neither `null`, `false` nor empty.
    pub(crate) fn is_set(&self, key: &str) -> bool {
        match self.0.get(key) {
            None | Some(Value::Null | Value::Bool(false)) => false,
            Some(Value::Array(list)) => !list.is_empty(),
            Some(Value::Object(map)) => !map.is_empty(),
            Some(_) => true,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Sizes fit in 32 bits, as a kernel's indices do, so a product of two cannot overflow.
    pub(crate) fn size(&self, key: &str, default: Option<usize>) -> Result<usize, String> {
        match self.get::<u32>(key)?.map(|size| size as usize).or(default) {
            Some(0) => Err(format!("`{key}` is 0, but must be at least 1")),
            Some(size) => Ok(size),
            None => Err(format!("`{key}` is missing")),
        }
    }

    pub(crate) fn positive(&self, key: &str, default: Option<f32>) -> Result<f32, String> {
        match self.get::<f32>(key)?.or(default) {
            Some(value) if value > 0.0 && value.is_finite() => Ok(value),
            Some(value) => Err(format!("`{key}` is {value}, but must be positive and finite")),
            None => Err(format!("`{key}` is missing")),
        }
    }

    /// No token id, one, or a list.
    pub(crate) fn ids(&self, key: &str) -> Result<Vec<u32>, String> {
        match self.0.get(key) {
            Some(Value::Array(_)) => Ok(self.get(key)?.unwrap_or_default()),
            _ => Ok(Vec::from_iter(self.get::<u32>(key)?)),
        }
    }
}
