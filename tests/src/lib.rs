//! Tests of the macros, the runtime and the library together.
