//! Each file in `fail/` must give exactly the errors beside it. `TRYBUILD=overwrite` rewrites those.

#[test]
fn mistakes_are_compile_errors_on_the_users_tokens() {
    // A passing case would make trybuild build wgpu again in full, where now it only checks it.
    trybuild::TestCases::new().compile_fail("fail/*.rs");
}
