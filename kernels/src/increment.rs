//! Counters that live on the device.

use kernel_runtime::prelude::*;

use crate::Writable;
use crate::call::{Call, Claim};

#[kernel(workgroup_size = 64)]
pub(crate) fn add_to_counters(amount: u32, counters: &mut [u32]) {
    if let Some(counter) = counters.get_mut(global_id().x) {
        *counter = counter.saturating_add(amount);
    }
}

/// Adds `amount` to each element of `counters` in place, saturating at `u32::MAX`.
///
/// Use it in a [recording](Device::record) to advance a position, a cache's lengths or an optimiser's step
/// count on each replay.
pub fn increment(counters: &mut impl Writable<u32>, amount: u32) -> Result<(), Error> {
    let mut counters = Claim::update("increment", counters)?;
    let (device, tensor) = (counters.tensor().device().clone(), counters.tensor());
    let call = Call::on("increment", &device);
    call.check_device(tensor)?;
    let _operation = call.profile(|| ([tensor.len()], [2 * tensor.bytes()]));
    add_to_counters::launch(&device, Grid::threads(tensor.len()), amount, tensor.view_mut()?)?;
    counters.commit()
}
