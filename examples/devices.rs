//! Lists what can run kernels on this machine, and says which `Device::new` picks.

use kernel_runtime::{Device, Error};

fn main() -> Result<(), Error> {
    for adapter in Device::adapters()? {
        println!("{:#}\n", adapter.info());
    }
    let device = Device::new()?;
    println!("The default is {}, because {}.", device.info(), device.info().reason);
    Ok(())
}
