use kernel_runtime::prelude::*;

#[device]
struct Scaled<'a> {
    values: &'a [f32],
    scale: &'a f32,
}

#[kernel(workgroup_size = 1)]
fn reference_to_a_value(_x: Scaled) {}

#[device]
enum Source<'a> {
    Zero,
    Values(&'a [f32]),
}

#[kernel(workgroup_size = 1)]
fn buffer_in_an_enum(_x: Source) {}

#[kernel(workgroup_size = 1)]
fn no_element(_x: Option<&[usize]>) {}

#[kernel(workgroup_size = 1)]
fn too_many(_x: [Option<&[f32]>; 8], _y: StridedMut<f32, 1>) {}

#[kernel(workgroup_size = 64)]
fn steered_by_what_it_writes(x: (&mut [u32], u32)) {
    if x.0[0] == x.1 {
        barrier();
    }
    x.0[1] = 0;
}

fn main() {}
