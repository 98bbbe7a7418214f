//! Every instance of every kernel, whichever the device would pick, and the cutting of products.

use kernel_runtime::prelude::*;
use kernel_tests::{assert_close, device, gpu_or_checked};

use super::plan::Plan;
use super::product::{A, Axis, B, Budget, C, Product};
use super::variant::Variant;

/// What the gaps between outputs hold, and must still hold afterwards.
const UNTOUCHED: f32 = -1e30;

/// How the factors lie in memory, which decides the instance that reads them.
#[derive(Clone, Copy, Debug)]
enum Order {
    /// Both are contiguous along K, as in `linear`.
    Along,
    /// Both are row-major.
    Across,
    /// As `Along`, but from an odd element.
    Unaligned,
    /// Neither is contiguous along any axis.
    Strided,
}

/// A product with gaps between its lines and matrices. NaN fills those of the factors.
struct Case<T> {
    product: Product,
    a: Vec<f32>,
    b: Vec<T>,
    expected: Vec<f64>,
}

impl<T: Float> Case<T> {
    fn new(order: Order, [batches, m, k, n]: [usize; 4]) -> Self {
        // The strides of A's rows and depth, and of B's columns and depth.
        let (offset, [row, a_step, column, b_step]) = match order {
            Order::Along => (4, [k + 4, 1, k + 8, 1]),
            Order::Across => (4, [k + 4, 1, 1, n + 4]),
            Order::Unaligned => (1, [k + 4, 1, k + 8, 1]),
            Order::Strided => (3, [2, 2 * m + 1, 3 * k + 1, 3]),
        };
        let matrices = [m * row + k * a_step, n * column + k * b_step, m * (n + 1) + 2];
        let product = Product {
            offsets: [offset; 3],
            batch: Axis::new(batches, matrices),
            rows: Axis::new(m, [row, 0, n + 1]),
            columns: Axis::new(n, [0, column, 1]),
            depth: Axis::new(k, [a_step, b_step, 0]),
        };

        let mut random = fastrand::Rng::with_seed((m * k + n) as u64);
        let mut a = vec![f32::NAN; product.span(A).end];
        let mut b = vec![T::from_f32(f32::NAN); product.span(B).end];
        let mut expected = vec![f64::from(UNTOUCHED); product.span(C).end + 8];
        for at in places(&product) {
            if a[at[A]].is_nan() {
                a[at[A]] = random.f32() - 0.5;
            }
            if b[at[B]].is_nan() {
                b[at[B]] = T::from_f32(random.f32() - 0.5);
            }
            let sum = if expected[at[C]] == f64::from(UNTOUCHED) { 0.0 } else { expected[at[C]] };
            expected[at[C]] = sum + f64::from(a[at[A]]) * f64::from(b[at[B]].to_f32());
        }
        Self { product, a, b, expected }
    }

    fn check(
        &self,
        device: &Device,
        run: impl FnOnce(View<f32>, View<T>, &mut ViewMut<f32>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (a, b) = (device.upload(&self.a)?, device.upload(&self.b)?);
        let mut c = device.upload(&vec![UNTOUCHED; self.expected.len()])?;
        run(a.view(), b.view(), &mut c.view_mut())?;
        assert_close(&c.to_vec()?, &self.expected, 1e-5);
        Ok(())
    }
}

/// The places in A, B and the output of each term.
fn places(product: &Product) -> Vec<[usize; 3]> {
    let axes = [product.batch, product.rows, product.columns, product.depth];
    axes.iter().fold(vec![product.offsets], |places, axis| {
        let step = |at: [usize; 3], i| [A, B, C].map(|x| at[x] + i * axis.strides[x]);
        places.into_iter().flat_map(|at| (0..axis.len).map(move |i| step(at, i))).collect()
    })
}

fn check_type<T: Float>(device: &Device, variant: Variant, across: bool) -> Result<(), Error> {
    let mut cases = vec![
        (Order::Along, [1, 1, 4, 1]),
        (Order::Along, [2, 7, 36, 13]),
        (Order::Along, [1, 131, 12, 137]),
        (Order::Along, [1, 3, 1100, 5]),
        (Order::Along, [1, 5, 126, 11]),
        (Order::Along, [3, 19, 8, 70]),
        (Order::Unaligned, [1, 1, 1, 1]),
        (Order::Unaligned, [2, 5, 8, 7]),
        (Order::Strided, [2, 131, 3, 67]),
        (Order::Strided, [1, 2, 523, 3]),
    ];
    if across {
        cases
            .extend([[2, 1, 4, 4], [1, 131, 20, 132], [1, 3, 520, 12]].map(|x| (Order::Across, x)));
    }
    for (order, sizes) in cases {
        println!("{variant:?} on {}, {order:?}, {sizes:?}", std::any::type_name::<T>());
        let case = Case::<T>::new(order, sizes);
        let product = &case.product;
        case.check(device, |a, b, c| {
            let (a, b) = (a.slice(product.span(A))?, b.slice(product.span(B))?);
            variant.launch(product, a, b, c.slice_mut(product.span(C))?)
        })?;
    }
    Ok(())
}

fn check(variant: Variant) -> Result<(), Error> {
    let device = match device() {
        Some(device) if variant.runs_on(device.info()) => Some(device),
        _ if variant == Variant::Cpu => Some(Device::cpu()?),
        _ => gpu_or_checked(),
    };
    let Some(device) = device.filter(|device| variant.runs_on(device.info())) else {
        return Ok(());
    };
    check_type::<f32>(&device, variant, true)?;
    check_type::<f16>(&device, variant, false)?;
    check_type::<bf16>(&device, variant, false)
}

macro_rules! variants {
    ($($test:ident: $variant:ident,)*) => {$(
        #[test]
        fn $test() -> Result<(), Error> {
            check(Variant::$variant)
        }
    )*};
}

variants! {
    direct_row: DirectRow,
    direct_small: DirectSmall,
    shared_rows: SharedRows,
    gemv_row: GemvRow,
    gemv_rows: GemvRows,
    staged_small: StagedSmall,
    staged_large: StagedLarge,
    cpu: Cpu,
}

#[test]
fn a_product_over_the_budget_is_cut_along_any_axis() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let ample = Budget { work: u64::MAX, depth: usize::MAX, spans: [usize::MAX; 3] };
    let budgets = [
        Budget { work: 2000, ..ample },
        Budget { depth: 8, ..ample },
        Budget { spans: [100, usize::MAX, usize::MAX], ..ample },
        Budget { spans: [usize::MAX, 100, usize::MAX], ..ample },
        Budget { spans: [usize::MAX, usize::MAX, 10], depth: 16, ..ample },
    ];
    for budget in budgets {
        for order in [Order::Along, Order::Across, Order::Strided] {
            println!("{budget:?}, {order:?}");
            let case = Case::<f32>::new(order, [3, 7, 28, 20]);
            case.check(&device, |a, b, c| Plan { a, b, budget }.run(case.product, c))?;
            case.product.slabs(budget).for_each(|slab| assert_fits(slab, budget));
        }
    }
    Ok(())
}

fn assert_fits(piece: Product, budget: Budget) {
    if let Some(halves) = piece.halves(budget) {
        return halves.into_iter().for_each(|half| assert_fits(half, budget));
    }
    assert!(places(&piece).len() as u64 <= budget.work && piece.depth.len <= budget.depth);
    assert!([A, B, C].iter().all(|&x| piece.span(x).len() <= budget.spans[x]), "{piece:?}");
}
