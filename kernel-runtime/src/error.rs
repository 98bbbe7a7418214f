//! The one error type.

use std::fmt;

/// Why a call failed.
///
/// `Debug` prints the same text as `Display`, so an error returned from `main` is readable.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The machine or the build has no device of the kind that was asked for.
    #[error("no device to run kernels on: {reason}")]
    #[non_exhaustive]
    NoDevice {
        /// What was tried.
        reason: String,
    },

    /// An environment variable has a value that cannot be used.
    #[error("{variable} is {value:?}, but must be {expected}")]
    #[non_exhaustive]
    InvalidSetting {
        /// The variable's name.
        variable: &'static str,
        /// Its value.
        value: String,
        /// The values that are accepted.
        expected: String,
    },

    /// An argument is wrong on any device. The call did nothing.
    #[error("{operation}: {message}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The function or kernel that refused it.
        operation: String,
        /// What is wrong with it.
        message: String,
    },

    /// The device lacks a feature, or a request is over one of its limits. The call did nothing.
    #[error("{operation}: {message}")]
    #[non_exhaustive]
    Unsupported {
        /// The function or kernel that needs more.
        operation: String,
        /// What is needed, and what the device has.
        message: String,
    },

    /// Memory ran out, or the budget did.
    #[error("out of memory while allocating {bytes} bytes: {reason}")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the request.
        bytes: u64,
        /// Whose memory it was.
        reason: String,
    },

    /// A buffer's bytes are no value of its type, as a 2 is no `bool`. The buffer and the device
    /// can still be used.
    #[error("element {index} of a buffer of `{element}` is invalid: {reason}")]
    #[non_exhaustive]
    InvalidElement {
        /// The first such element, counted from the start of the view that was read.
        index: usize,
        /// The name of the elements' type.
        element: &'static str,
        /// The number that was found, and the type that lacks it.
        reason: String,
    },

    /// Hand-written WGSL has a mistake.
    #[error("{shader}:{line}:{column}: {message}")]
    #[non_exhaustive]
    Wgsl {
        /// The name under which it was loaded.
        shader: String,
        /// The line of the mistake, from 1.
        line: u32,
        /// Its column in characters, from 1.
        column: u32,
        /// What is wrong, and the line itself.
        message: String,
    },

    /// The checked device found a fault in a kernel, and stopped it there.
    #[error("{0}")]
    Checked(Box<crate::report::Report>),

    /// The driver refused to compile a kernel.
    #[error("the driver refused kernel `{kernel}`: {message}")]
    #[non_exhaustive]
    Compilation {
        /// The kernel's name.
        kernel: String,
        /// The driver's message.
        message: String,
    },

    /// The driver refused some other request.
    #[error("the driver failed while {activity}: {message}")]
    #[non_exhaustive]
    Driver {
        /// What the runtime was doing.
        activity: &'static str,
        /// The driver's message.
        message: String,
    },

    /// The device was reset, removed or destroyed, and its buffers with it.
    #[error("the device was lost: {reason}")]
    #[non_exhaustive]
    DeviceLost {
        /// The driver's reason, or how the loss was noticed.
        reason: String,
    },
}

impl Error {
    /// Makes an [`Error::InvalidArgument`], for a library that checks its own arguments.
    pub fn invalid_argument(operation: impl Into<String>, message: impl Into<String>) -> Self {
        Self::InvalidArgument { operation: operation.into(), message: message.into() }
    }

    /// Makes an [`Error::Unsupported`], for a library that has no kernel for a device.
    pub fn unsupported(operation: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Unsupported { operation: operation.into(), message: message.into() }
    }

    pub(crate) fn out_of_host_memory(bytes: u64) -> Self {
        Self::OutOfMemory { bytes, reason: "the host has no more".into() }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
