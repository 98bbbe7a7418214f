//! Any processor. Every operation goes lane by lane.

level! {
    4 lanes in [u32; 4], if true;
    splat(word) = [word; 4];
    words {}
    lanes {}
}
