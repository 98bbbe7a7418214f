//! The one error type.

use std::fmt;

/// The error that every fallible call returns.
///
/// `Debug` prints the same text as `Display`, so an error returned from `main` is readable.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// This machine, or this build's Cargo features, offer no device of the requested kind.
    #[error("no device to run kernels on: {reason}")]
    #[non_exhaustive]
    NoDevice {
        /// Why no device could be opened.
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

    /// An argument is invalid, whichever device is used. The call did nothing.
    #[error("{operation}: {message}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The function or kernel that rejected the argument.
        operation: String,
        /// What is wrong with the argument.
        message: String,
    },

    /// The device lacks a feature, or a request is over one of its limits. The call did nothing.
    #[error("{operation}: {message}")]
    #[non_exhaustive]
    Unsupported {
        /// The function or kernel that the device cannot run.
        operation: String,
        /// What is needed, and what the device has.
        message: String,
    },

    /// An allocation failed, or would exceed the device's memory budget.
    #[error("out of memory while allocating {bytes} bytes: {reason}")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the request.
        bytes: u64,
        /// Which memory ran out: the host's, the driver's or the budget.
        reason: String,
    },

    /// A read found bytes that are not a valid value of the element type, such as a 2 in a buffer
    /// of `bool`s. The buffer and the device can still be used.
    #[error("element {index} of a buffer of `{element}` is invalid: {reason}")]
    #[non_exhaustive]
    InvalidElement {
        /// The index of the first invalid element, counted from the start of the view that was read.
        index: usize,
        /// The name of the elements' type.
        element: &'static str,
        /// The number that was found, and the type for which it is invalid.
        reason: String,
    },

    /// Hand-written WGSL has a mistake.
    #[error("{shader}:{line}:{column}: {message}")]
    #[non_exhaustive]
    Wgsl {
        /// The name under which the shader was loaded.
        shader: String,
        /// The line of the mistake, from 1.
        line: u32,
        /// Its column in characters, from 1.
        column: u32,
        /// What is wrong, followed by the line of source.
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

    /// The driver failed at something other than compiling a kernel, such as submitting work.
    #[error("the driver failed while {activity}: {message}")]
    #[non_exhaustive]
    Driver {
        /// What the runtime was doing.
        activity: &'static str,
        /// The driver's message.
        message: String,
    },

    /// The device was reset, removed or destroyed, and its buffers are lost.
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
        Self::OutOfMemory { bytes, reason: "the host has too little free memory".into() }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
