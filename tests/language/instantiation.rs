//! Generic kernels of other crates and modules, instantiated here.

use fixture_renamed::{Table, look_up as renamed};
use kernel_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
enum Step {
    Add(u32),
    Double,
}

#[device]
fn take(x: u32, step: Step) -> u32 {
    match step {
        Step::Add(term) => x + term,
        Step::Double => 2 * x,
    }
}

#[device]
const GROUP: usize = 3;

instantiate!(stepped = renamed < u32, self::Step, { GROUP + 1 } > (take));

instantiate!(
    scaled<T: Float, const N: usize> = fixture_renamed::look_up<T, f32, N>(|x, factor| {
        T::from_f32(x.to_f32().abs() * factor)
    }),
    instances((T, N) = [(f32, 1), (f16, GROUP)])
);

#[test]
fn another_crates_kernel_takes_our_types_and_closures() -> Result<(), Error> {
    let device = device_or_skip!();
    let (entries, mut count, mut y) = (device.upload(&[1, 2])?, device.zeros(1)?, device.zeros(3)?);
    let (grid, parameters) = (Grid::threads(3), [Step::Add(5), Step::Double]);
    let table = Host::<Table<_>> { entries: entries.view(), default: 9 };
    stepped::launch(&device, grid, table, parameters, Some(count.view_mut()), &mut y)?;
    assert_eq!(y.to_vec()?, [1, 2, 9].map(|x| parameters.into_iter().fold(x, take)));
    assert_eq!(count.to_vec()?, [3003]);
    stepped::Bindings { table, parameters: [Step::Double; 2], count: None, y: y.view_mut() }
        .launch(&device, grid)?;
    assert_eq!(y.to_vec()?, [4, 8, 36]);
    assert_eq!((stepped::KERNEL.name(), stepped::KERNEL.workgroup_size()), ("stepped", [8, 1, 1]));

    let (entries, mut y) = (device.upload(&[f16::NEG_ONE])?, device.zeros(2)?);
    let table = Host::<Table<_>> { entries: entries.view(), default: f16::from_f32(3.0) };
    scaled::launch::<_, GROUP>(&device, Grid::threads(2), table, [-2.0, 0.25], None, &mut y)?;
    assert_eq!(y.to_vec()?, [0.5, 1.5].map(f16::from_f32));
    let sizes = scaled::INSTANCES.iter().map(|kernel| (kernel.name(), kernel.workgroup_size()[0]));
    assert_eq!(Vec::from_iter(sizes), [("scaled<f32, 1>", 2), ("scaled<f16, 3>", 6)]);
    assert!(renamed::INSTANCES.is_empty());
    Ok(())
}

#[test]
fn a_kernel_in_a_function_has_its_own_instances_and_others() -> Result<(), Error> {
    #[kernel(workgroup_size = 1, instances(N = [1]))]
    fn concat<const N: usize>(parts: [&[u32]; N], y: &mut [[u32; N]]) {
        y[0] = parts.map(|part| part[0]);
    }

    let device = device_or_skip!();
    let (x, mut y) = (device.upload(&[4, 5])?, device.zeros::<u32>(3)?);
    concat::launch(&device, Grid::groups(1), [x.view()], y.slice_mut(..1)?.cast()?)?;
    assert_eq!(y.to_vec()?, [4, 0, 0]);
    assert_eq!(concat!("a", "b"), "ab");
    Ok(())
}

#[device]
mod loads {
    use kernel_runtime::prelude::*;

    pub trait Load {
        type Output: Element;
        const GROUP: usize = 2;

        fn load(&self, at: [usize; 2]) -> Self::Output;
    }

    impl<T: Element> Load for Strided<'_, T, 2> {
        type Output = T;

        fn load(&self, at: [usize; 2]) -> T {
            self[at]
        }
    }

    pub trait Fill<T> {
        fn fill_row(&mut self, row: usize, value: impl Fn(usize) -> T);
    }

    impl<T> Fill<T> for StridedMut<'_, T, 2> {
        fn fill_row(&mut self, row: usize, value: impl Fn(usize) -> T) {
            (0..self.shape()[1]).for_each(|column| self[[row, column]] = value(column));
        }
    }
}

// It never names `Fill`, which is found only once its types are known.
#[kernel(workgroup_size = A::GROUP, instances(A = [Strided<u32, 2>]))]
fn gather<A: loads::Load>(a: A, #[specialize] rows: usize, mut y: StridedMut<A::Output, 2>) {
    let row = global_id().x;
    if row < rows {
        y.fill_row(row, |column| a.load([row, column]));
    }
}

#[device]
mod sums {
    use super::loads::Load;

    pub struct Sum<A: Load, B: Load>(pub A, pub B);

    pub struct Diagonal(pub u32);

    impl<A: Load<Output = u32>, B: Load<Output = u32>> Load for Sum<A, B> {
        type Output = u32;
        const GROUP: usize = A::GROUP + B::GROUP;

        fn load(&self, at: [usize; 2]) -> u32 {
            self.0.load(at) + self.1.load(at)
        }
    }

    impl Load for Diagonal {
        type Output = u32;

        fn load(&self, [row, column]: [usize; 2]) -> u32 {
            if row == column { self.0 } else { 0 }
        }
    }
}

use loads::Fill;
use sums::{Diagonal, Sum};

instantiate!(shifted = gather<Sum<Strided<u32, 2>, Diagonal>>);
instantiate!(constant<A: loads::Load> = gather<A>, instances(A = [Diagonal, Sum<Diagonal, Diagonal>]));

#[test]
fn an_instance_may_implement_the_kernels_traits() -> Result<(), Error> {
    let device = device_or_skip!();
    let (x, mut y) = (device.upload(&[1u32, 2, 3, 4])?, device.zeros(4)?);
    let (x, grid) = (x.strided([2, 2], [1, 2])?, Grid::threads(2));
    gather::launch(&device, grid, x, 2, y.shaped_mut([2, 2])?)?;
    assert_eq!(y.to_vec()?, [1, 3, 2, 4]);

    let sum = Host::<Sum<Strided<u32, 2>, Diagonal>> { 0: x, 1: Diagonal(10) };
    shifted::launch(&device, grid, sum, 2, y.shaped_mut([2, 2])?)?;
    assert_eq!((y.to_vec()?, shifted::KERNEL.workgroup_size()), (vec![11, 3, 2, 14], [4, 1, 1]));

    constant::launch(&device, grid, Sum(Diagonal(2), Diagonal(5)), 1, y.shaped_mut([2, 2])?)?;
    assert_eq!(y.to_vec()?, [7, 0, 2, 14]);
    Ok(())
}
