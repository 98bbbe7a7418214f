// Atomics. The only ordering is `Relaxed`, which reaches here as `()`.

impl<T> Atomic<T> {
    fn load(&self, order: ()) -> T { intrinsic!(atomic_load) }
    fn store(&self, value: T, order: ()) { intrinsic!(atomic_store) }
    fn swap(&self, value: T, order: ()) -> T { intrinsic!(atomic_swap) }
    fn fetch_and(&self, value: T, order: ()) -> T { intrinsic!(atomic_and) }
    fn fetch_or(&self, value: T, order: ()) -> T { intrinsic!(atomic_or) }
    fn fetch_xor(&self, value: T, order: ()) -> T { intrinsic!(atomic_xor) }
    fn bare_add(&self, value: T) -> T { intrinsic!(atomic_add) }
    fn bare_min(&self, value: T) -> T { intrinsic!(atomic_min) }
    fn bare_max(&self, value: T) -> T { intrinsic!(atomic_max) }
    fn bare_exchange(&self, expected: T, value: T) -> T { intrinsic!(atomic_compare_exchange) }

    fn fetch_add(&self, value: T, order: ()) -> T {
        if T::is_float() { self.apply(|old| old + value) } else { self.bare_add(value) }
    }

    fn fetch_sub(&self, value: T, order: ()) -> T { self.fetch_add(T::ZERO - value, order) }
    fn fetch_nand(&self, value: T, order: ()) -> T { self.apply(|old| !(old & value)) }
    fn update(&self, set: (), fetch: (), update: impl Fn(T) -> T) -> T { self.apply(update) }

    fn fetch_min(&self, value: T, order: ()) -> T {
        if T::is_float() { self.apply(|old| old.min(value)) } else { self.bare_min(value) }
    }

    fn fetch_max(&self, value: T, order: ()) -> T {
        if T::is_float() { self.apply(|old| old.max(value)) } else { self.bare_max(value) }
    }

    fn compare_exchange(&self, expected: T, value: T, success: (), failure: ()) -> Result<T, T> {
        let found = self.bare_exchange(expected, value);
        if found.to_bits() == expected.to_bits() { Ok(found) } else { Err(found) }
    }

    fn compare_exchange_weak(&self, expected: T, value: T, success: (), failure: ()) -> Result<T, T> {
        self.compare_exchange(expected, value, success, failure)
    }

    fn fetch_update(&self, set: (), fetch: (), update: impl Fn(T) -> Option<T>) -> Result<T, T> {
        let mut old = self.load(fetch);
        while let Some(new) = update(old) {
            match self.compare_exchange(old, new, set, fetch) {
                Ok(_) => return Ok(old),
                Err(found) => old = found,
            }
        }
        Err(old)
    }

    fn try_update(&self, set: (), fetch: (), update: impl Fn(T) -> Option<T>) -> Result<T, T> {
        self.fetch_update(set, fetch, update)
    }

    // WGSL has no float atomics, so a float is swapped in until nobody has come between.
    fn apply(&self, update: impl Fn(T) -> T) -> T {
        let mut old = self.load(());
        while let Err(found) = self.compare_exchange(old, update(old), (), ()) {
            old = found;
        }
        old
    }
}
