use kernel_runtime::prelude::*;

#[device]
fn long_sum(x: u32) -> u32 {
    x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
        + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
        + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
        + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
        + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
        + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x
        + x + x + x
}

#[device]
fn many_tokens(x: bool) -> bool {
    !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!!
    !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!!
    !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!!
    !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!!
    !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!!
    !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!!
    !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!!
    !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! !!!!!!!!!! x
}

#[device]
fn large_type(a: u32) {
    let a = (a, a, a, a);
    let a = (a, a, a, a);
    let a = (a, a, a, a);
    let a = (a, a, a, a);
    let _ = a;
}

#[kernel(workgroup_size = 1)]
fn deep_branches(x: &mut [u32]) {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] { for _ in 0..x[0] {
    for _ in 0..x[0] {
    x[1] += 1;
    }}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}}
}

#[device]
mod chain {
    pub type T0 = T1; pub type T1 = T2; pub type T2 = T3; pub type T3 = T4; pub type T4 = T5;
    pub type T5 = T6; pub type T6 = T7; pub type T7 = T8; pub type T8 = T9; pub type T9 = T10;
    pub type T10 = T11; pub type T11 = T12; pub type T12 = T13; pub type T13 = T14; pub type T14 = T15;
    pub type T15 = T16; pub type T16 = T17; pub type T17 = T18; pub type T18 = T19; pub type T19 = T20;
    pub type T20 = T21; pub type T21 = T22; pub type T22 = T23; pub type T23 = T24; pub type T24 = T25;
    pub type T25 = T26; pub type T26 = T27; pub type T27 = T28; pub type T28 = T29; pub type T29 = T30;
    pub type T30 = T31; pub type T31 = T32; pub type T32 = T33; pub type T33 = T34;
    pub type T34 = u32;
    pub fn first(_: T0) {}
}

fn main() {}
