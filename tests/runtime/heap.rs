//! Counts this thread's heap allocations. A new pipeline or bind group would make some.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use kernel_runtime::{Device, DeviceKind};
use kernel_tests::{fresh_device, is_checked};

use crate::support::{Outcome, add, or_skip};

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged, and counting does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` got the pointer from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn warm_launches_on_pooled_buffers_do_not_allocate() -> Outcome {
    let device = match or_skip!(fresh_device()) {
        device if is_checked(&device) => Device::cpu()?,
        device => device,
    };
    let input = device.zeros(8)?;
    let mut counts = Vec::new();
    for round in 0..4 {
        let mut outputs = Vec::new();
        let mut count = 0;
        for _ in 0..40 {
            let mut output = device.empty(8)?;
            let before = ALLOCATIONS.get();
            add(outputs.last().unwrap_or(&input), &mut output, 1)?;
            count += ALLOCATIONS.get() - before;
            outputs.push(output);
        }
        assert_eq!(outputs[39].to_vec()?, [40; 8]);
        counts.push(count);
        // The order of release must not change which blocks the next round gets.
        outputs.rotate_left(round + 1);
    }
    // A GPU's first round shows that the counting works.
    assert!(counts[0] > 0 || device.info().kind == DeviceKind::Cpu);
    assert_eq!(counts[1..], [0; 3]);
    Ok(())
}
