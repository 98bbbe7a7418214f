//! Our errors as JavaScript's.

use kernels::Error;
use wasm_bindgen::JsValue;

/// Is thrown as an `Error` whose name is that of the variant.
pub struct Failure(Error);

pub type Result<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Failure> for JsValue {
    fn from(Failure(error): Failure) -> Self {
        let thrown = js_sys::Error::new(&error.to_string());
        thrown.set_name(match error {
            Error::NoDevice { .. } => "NoDevice",
            Error::InvalidArgument { .. } => "InvalidArgument",
            Error::Unsupported { .. } => "Unsupported",
            Error::OutOfMemory { .. } => "OutOfMemory",
            Error::Compilation { .. } => "Compilation",
            Error::DeviceLost { .. } => "DeviceLost",
            _ => "Driver",
        });
        thrown.into()
    }
}
