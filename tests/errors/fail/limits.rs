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
    let a = x[0];
    if a == 0 { x[0] = 0 } else if a == 1 { x[1] = 0 } else if a == 2 { x[2] = 0 } else
    if a == 3 { x[3] = 0 } else if a == 4 { x[4] = 0 } else if a == 5 { x[5] = 0 } else
    if a == 6 { x[6] = 0 } else if a == 7 { x[7] = 0 } else if a == 8 { x[8] = 0 } else
    if a == 9 { x[9] = 0 } else if a == 10 { x[10] = 0 } else if a == 11 { x[11] = 0 } else
    if a == 12 { x[12] = 0 } else if a == 13 { x[13] = 0 } else if a == 14 { x[14] = 0 } else
    if a == 15 { x[15] = 0 } else if a == 16 { x[16] = 0 } else if a == 17 { x[17] = 0 } else
    if a == 18 { x[18] = 0 } else if a == 19 { x[19] = 0 } else if a == 20 { x[20] = 0 } else
    if a == 21 { x[21] = 0 } else if a == 22 { x[22] = 0 } else if a == 23 { x[23] = 0 } else
    if a == 24 { x[24] = 0 } else if a == 25 { x[25] = 0 } else if a == 26 { x[26] = 0 } else
    if a == 27 { x[27] = 0 } else if a == 28 { x[28] = 0 } else if a == 29 { x[29] = 0 } else
    if a == 30 { x[30] = 0 } else if a == 31 { x[31] = 0 } else if a == 32 { x[32] = 0 } else
    if a == 33 { x[33] = 0 } else if a == 34 { x[34] = 0 } else if a == 35 { x[35] = 0 } else
    if a == 36 { x[36] = 0 } else if a == 37 { x[37] = 0 } else if a == 38 { x[38] = 0 } else
    if a == 39 { x[39] = 0 } else if a == 40 { x[40] = 0 } else if a == 41 { x[41] = 0 } else
    if a == 42 { x[42] = 0 } else if a == 43 { x[43] = 0 } else if a == 44 { x[44] = 0 } else
    if a == 45 { x[45] = 0 } else if a == 46 { x[46] = 0 } else if a == 47 { x[47] = 0 } else
    if a == 48 { x[48] = 0 } else if a == 49 { x[49] = 0 } else if a == 50 { x[50] = 0 } else
    if a == 51 { x[51] = 0 } else if a == 52 { x[52] = 0 } else if a == 53 { x[53] = 0 } else
    if a == 54 { x[54] = 0 } else if a == 55 { x[55] = 0 } else if a == 56 { x[56] = 0 } else
    if a == 57 { x[57] = 0 } else if a == 58 { x[58] = 0 } else if a == 59 { x[59] = 0 } else
    if a == 60 { x[60] = 0 } else
    { x[0] = 1 }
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
