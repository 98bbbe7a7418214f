use kernel_runtime::prelude::*;

macro_rules! own {
    () => {
        1
    };
}

#[device]
fn expressions(x: &mut [u32], counter: &AtomicU32) -> Option<u32> {
    if x[0] == 1 { panic!("one") }
    if x[0] == 2 { unreachable!() }
    x[0] = own!();
    x[1] = "text".len() as u32 + 1u128 as u32;
    x[2] = unsafe { *x.get_unchecked(0) };
    x[4] = core::hint::black_box(1);
    x[6] = counter.load(Ordering::SeqCst);
    let _ = (&raw const x[0], async {});
    static INNER: u32 = 0;
    let mut total = 0;
    let mut add = move || total += INNER;
    add();
    None
}

fn main() {}
