// Replaces the bits of one word that `mask` selects. `bits` is zero elsewhere.

struct Arguments {
    group_base_x: u32, group_base_y: u32, group_base_z: u32,
    group_count_x: u32, group_count_y: u32, group_count_z: u32,
    offset: u32, len: u32,
    mask: u32, bits: u32,
}

@group(0) @binding(0) var<uniform> arguments: Arguments;
@group(0) @binding(1) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(1)
fn main() {
    words[arguments.offset] = (words[arguments.offset] & ~arguments.mask) | arguments.bits;
}
