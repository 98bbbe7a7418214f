//! Each file in `fail/` must give exactly the errors beside it. `TRYBUILD=overwrite` rewrites those.

#[test]
fn mistakes_are_compile_errors_on_the_users_tokens() {
    let cases = trybuild::TestCases::new();
    // With a passing case, trybuild builds in full, which an unlisted instance needs to be found.
    cases.pass("pass/*.rs");
    cases.compile_fail("fail/*.rs");
}
