use std::fmt::Debug;

use kernel_runtime::Element;
use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::device;

use crate::support::{Outcome, assert_error, count_to, or_skip};

fn round_trip<T: Element + PartialEq + Debug>(device: &Device, values: &[T]) -> Outcome {
    for len in 0..=values.len() {
        let buffer = device.upload(&values[..len])?;
        assert_eq!((buffer.len(), buffer.is_empty()), (len, len == 0));
        assert_eq!(buffer.to_vec()?, values[..len]);
    }
    Ok(())
}

#[test]
fn every_element_type_round_trips() -> Outcome {
    let device = or_skip!(device());
    round_trip(&device, &[1.5f32, -2.0, f32::MAX])?;
    round_trip(&device, &[1.5f64, -2.0, f64::MAX])?;
    round_trip(&device, &[1, u32::MAX])?;
    round_trip(&device, &[1, i32::MIN])?;
    round_trip(&device, &[1, u64::MAX])?;
    round_trip(&device, &[1, i64::MIN])?;
    round_trip(&device, &[1u8, 2, 3, 4, 5, 6, 7])?;
    round_trip(&device, &[-1i8, 2, -3])?;
    round_trip(&device, &[1.0, 2.0, 3.0].map(f16::from_f32))?;
    round_trip(&device, &[1.0, 2.0, 3.0].map(bf16::from_f32))?;
    round_trip(&device, &[[1u8, 2, 3], [4, 5, 6]])
}

#[test]
fn zero_sized_elements_keep_their_count() -> Outcome {
    let device = or_skip!(device());
    round_trip(&device, &[[0.0f32; 0]; 3])?;
    let huge = device.zeros::<[u8; 0]>(usize::MAX)?;
    // Unoptimised WebAssembly would count through the elements to drop them.
    assert_eq!(huge.slice(5..)?.to_vec()?.leak().len(), usize::MAX - 5);
    assert_eq!(huge.view().cast::<f32>()?.len(), 0);
    Ok(())
}

#[test]
fn a_transfer_of_several_pieces_keeps_every_byte() -> Outcome {
    let device = or_skip!(device());
    let len = 9_000_001;
    let values = count_to(len);
    let mut buffer = device.upload(&values)?;
    assert!(buffer.to_vec()? == values);

    // Every boundary between pieces now falls inside a word.
    let mut bytes = buffer.view_mut().cast::<u8>()?;
    let ones = vec![0xff; 4 * len - 2];
    bytes.slice_mut(1..4 * len - 1)?.write(&ones)?;
    assert!(bytes.slice(1..4 * len - 1)?.to_vec()? == ones);
    assert_eq!(buffer.slice(..1)?.to_vec()?, [0xffff_ff00]);
    assert_eq!(buffer.slice(len - 1..)?.to_vec()?, [0x00ff_ffff]);
    Ok(())
}

#[test]
fn a_write_needs_the_same_length() -> Outcome {
    let device = or_skip!(device());
    let mut buffer = device.upload(&[1.0f32, 2.0])?;
    assert_error(buffer.write(&[0.0; 3]), &["write", "expected 2", "got 3"]);
    assert_eq!(buffer.to_vec()?, [1.0, 2.0]);
    Ok(())
}

#[test]
fn a_buffer_outlives_the_handle_that_made_it() -> Outcome {
    let buffer = or_skip!(kernel_tests::fresh_device()).upload(&[7u32])?;
    assert_eq!(buffer.to_vec()?, [7]);
    Ok(())
}
