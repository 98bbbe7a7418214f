//! Our errors as JavaScript's.

use kernels::Error;
use wasm_bindgen::JsValue;
use wasm_split_helpers::SplitLoaderError;

/// Is thrown as an `Error` whose name is its kind.
pub enum Failure {
    Library(Error),
    /// The bindings refused an argument. The message does not yet name the operation.
    Refused(String),
    /// The message is complete.
    Other(&'static str, String),
}

pub type Result<T> = std::result::Result<T, Failure>;

macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::error::Failure::Refused(format!($($message)*)))
    };
}
pub(crate) use refuse;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<SplitLoaderError> for Failure {
    fn from(error: SplitLoaderError) -> Self {
        Self::Other("Download", error.to_string())
    }
}

impl From<Failure> for JsValue {
    fn from(failure: Failure) -> Self {
        let (kind, message) = match failure {
            Failure::Library(error) => (kind_of(&error), error.to_string()),
            Failure::Refused(message) => ("InvalidArgument", message),
            Failure::Other(kind, message) => (kind, message),
        };
        let thrown = js_sys::Error::new(&message);
        thrown.set_name(kind);
        thrown.into()
    }
}

fn kind_of(error: &Error) -> &'static str {
    match error {
        Error::NoDevice { .. } => "NoDevice",
        Error::InvalidArgument { .. } => "InvalidArgument",
        Error::Unsupported { .. } => "Unsupported",
        Error::OutOfMemory { .. } => "OutOfMemory",
        Error::Compilation { .. } => "Compilation",
        Error::DeviceLost { .. } => "DeviceLost",
        _ => "Driver",
    }
}
