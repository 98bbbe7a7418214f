use kernel_tests::{assert_close, fresh_device, widen};
use kernels::{Attention, Error};

use crate::support::random;

#[test]
fn tuning_changes_no_result() -> Result<(), Error> {
    let Some(device) = fresh_device() else { return Ok(()) };
    let (q, kv) =
        (random::<f32>(&device, &[1, 1, 2, 32])?, random::<f32>(&device, &[1, 1, 40, 32])?);
    let weight = random::<f32>(&device, &[128, 32])?;
    let layer = || {
        let mixed = kernels::attention(&q, &kv, &kv, Attention::new())?;
        // A matmul of one row has several variants on every device.
        kernels::log_softmax(&kernels::linear(&mixed.narrow(2, 0, 1)?, &weight)?, -1)
    };
    // A browser has no files, and keeps its winners in memory.
    #[cfg(target_arch = "wasm32")]
    device.set_tuning_cache("winners");
    let expected = layer()?.to_vec()?;
    let (tuned, while_tuning) = device.tune(layer)?;
    assert_eq!(while_tuning.to_vec()?, expected);
    assert_close(&layer()?.to_vec()?, &widen(&expected), 1e-5);

    let names = Vec::from_iter(tuned.iter().map(|choice| &*choice.name));
    assert_eq!(names[..2], ["attention", "matmul"]);
    assert!(device.tune(layer)?.0.is_empty());
    Ok(())
}
