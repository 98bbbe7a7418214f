use kernel_runtime::prelude::*;

#[kernel(workgroup_size = N)]
fn map<T: Float, const N: usize>(apply: impl Fn(T) -> T, x: &mut [T]) {
    x[0] = apply(x[0]);
}

instantiate!(no_equals map<f32, 1>(|x| x));
instantiate!(other_option = map<f32, 1>(|x| x), workgroup_size = 2);
instantiate!(unlisted<const N: usize> = map<f32, N>(|x| x));
instantiate!(too_few = map<f32>(|x| x));
instantiate!(no_closure = map<f32, 1>);
instantiate!(unmet_bound = map<u32, 1>(|x| x));
instantiate!(too_wide = map<f32, 512>(|x| x));
instantiate!(on_the_heap = map<f32, 1>(|x| vec![x][0]));

#[kernel(workgroup_size = 1, instances(N = [1]))]
fn listed<const N: usize>(_make: impl Fn() -> u32) {}

fn main() {}
