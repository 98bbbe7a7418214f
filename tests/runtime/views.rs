use kernel_runtime::prelude::*;
use kernel_tests::device;

use crate::support::{Outcome, add, assert_error, count_to, or_skip};

#[test]
fn writes_at_every_byte_offset_leave_the_neighbours() -> Outcome {
    let device = or_skip!(device());
    let original: Vec<u8> = (1..=11).collect();
    for start in 0..=original.len() {
        for end in start..=original.len() {
            let patch: Vec<u8> = (100..).take(end - start).collect();
            let mut buffer = device.upload(&original)?;
            buffer.slice_mut(start..end)?.write(&patch)?;
            let mut expected = original.clone();
            expected[start..end].copy_from_slice(&patch);
            assert_eq!(buffer.to_vec()?, expected, "{start}..{end}");
            assert_eq!(buffer.slice(start..end)?.to_vec()?, patch);
        }
    }
    Ok(())
}

#[test]
fn a_view_of_f16_can_start_inside_a_word() -> Outcome {
    let device = or_skip!(device());
    let mut buffer = device.upload(&[1.0, 2.0, 3.0].map(f16::from_f32))?;
    buffer.slice_mut(1..2)?.write(&[f16::from_f32(9.0)])?;
    assert_eq!(buffer.to_vec()?, [1.0, 9.0, 3.0].map(f16::from_f32));
    Ok(())
}

#[test]
fn slices_count_from_the_start_of_their_view() -> Outcome {
    let device = or_skip!(device());
    let x = device.upload(&count_to(10))?;
    let mut y = device.zeros::<u32>(6)?;
    add(x.slice(2..)?.slice(1..=2)?, y.slice_mut(1..)?.slice_mut(2..4)?, 100)?;
    assert_eq!(y.to_vec()?, [0, 0, 0, 103, 104, 0]);
    Ok(())
}

#[test]
#[expect(clippy::reversed_empty_ranges, reason = "the mistake under test")]
fn a_bad_range_is_an_error() -> Outcome {
    let device = or_skip!(device());
    let mut buffer = device.zeros::<f32>(4)?;
    assert_error(buffer.slice(2..5), &["2..5", "4 elements"]);
    assert_error(buffer.slice(3..2), &["3..2"]);
    assert_error(buffer.slice_mut(..=usize::MAX), &["4 elements"]);
    assert_error(buffer.slice(1..3)?.slice(..3), &["2 elements"]);
    assert!(buffer.slice(4..)?.is_empty());
    Ok(())
}

#[test]
fn a_cast_needs_whole_aligned_elements() -> Outcome {
    let device = or_skip!(device());
    let mut buffer = device.upload(&count_to(9))?;
    assert_eq!(buffer.slice(4..8)?.cast::<[u32; 4]>()?.to_vec()?, [[4, 5, 6, 7]]);
    assert_error(buffer.view().cast::<[u32; 4]>(), &["36 bytes", "size 16"]);
    assert_error(buffer.slice(1..5)?.cast::<[u32; 4]>(), &["offset 4"]);
    assert_error(buffer.view().cast::<[u32; 0]>(), &["size 0"]);
    buffer.slice_mut(8..)?.cast::<f32>()?.write(&[1.0])?;
    assert_eq!(buffer.to_vec()?[8], 1f32.to_bits());
    Ok(())
}

#[test]
#[expect(clippy::needless_borrows_for_generic_args, reason = "the borrows are under test")]
fn every_borrow_of_a_buffer_is_an_argument() -> Outcome {
    let device = or_skip!(device());
    let (mut x, mut y) = (device.upload(&[1u32])?, device.zeros::<u32>(1)?);
    add(&x, &mut y, 1)?;
    add(&mut x, y.view_mut(), 2)?;
    let (mut x_view, mut y_view) = (x.view_mut(), y.view_mut());
    add(x_view.view(), &mut y_view, 3)?;
    add(&x_view.view(), y_view.reborrow(), 4)?;
    add(&x_view, &mut y_view, 5)?;
    add(&mut x_view, &mut y_view, 6)?;
    add(x_view, y_view, 7)?;
    assert_eq!(y.to_vec()?, [8]);
    Ok(())
}
