// Cooperative matrices. The hardware checks no bounds, so a tile that does not fit is skipped.

impl<const ROLE: usize, T, const N: usize> Matrix<ROLE, T, N> {
    fn zero() -> Self { intrinsic!(matrix_zero) }
    fn bare_load(source: &[T], stride: usize, by_rows: bool) -> Self { intrinsic!(matrix_load) }
    fn bare_store(self, target: &mut [T], stride: usize) { intrinsic!(matrix_store) }
    fn reach(memory: &[T]) -> usize { intrinsic!(matrix_reach) }
    fn add_product<U>(self, left: Matrix<0, U, N>, right: Matrix<1, U, N>) -> Self { intrinsic!(matrix_add_product) }

    fn fits(memory: &[T], stride: usize) -> bool {
        let reach = Self::reach(memory);
        let fits = reach >= N && stride <= (reach - N) / (N - 1);
        assert!(fits, "a tile of {N} rows with a stride of {stride} does not fit in {reach} elements");
        fits
    }

    fn load(source: &[T], stride: usize) -> Self {
        if Self::fits(source, stride) { Self::bare_load(source, stride, true) } else { Self::zero() }
    }

    fn load_transposed(source: &[T], stride: usize) -> Self {
        if Self::fits(source, stride) { Self::bare_load(source, stride, false) } else { Self::zero() }
    }

    fn store(self, target: &mut [T], stride: usize) {
        if Self::fits(target, stride) {
            self.bare_store(target, stride);
        }
    }
}
