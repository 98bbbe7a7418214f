//! Loads and stores that stay defined when a kernel races with itself.
//!
//! A plain access that races is undefined: the optimiser may, for one, load an index twice and
//! check only the first. So contended memory gets relaxed atomics. Rust has none as wide as a
//! vector, so those are single instructions in assembly, which the optimiser cannot look into.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32};

use super::Lanes;
use super::sharing::Sharing;

/// # Safety
///
/// `unit` is 1, 2 or 4. That many bytes at `place` are aligned, valid, and shared only as `K` says.
#[inline(always)]
pub unsafe fn read<K: Sharing>(place: *mut u8, unit: usize) -> u32 {
    // SAFETY: by this function's contract.
    unsafe {
        match (K::IS_CONTENDED, unit) {
            (false, 1) => place.read().into(),
            (false, 2) => place.cast::<u16>().read().into(),
            (false, _) => place.cast::<u32>().read(),
            (true, 1) => AtomicU8::from_ptr(place).load(Relaxed).into(),
            (true, 2) => AtomicU16::from_ptr(place.cast()).load(Relaxed).into(),
            (true, _) => AtomicU32::from_ptr(place.cast()).load(Relaxed),
        }
    }
}

/// Volatile for speed alone. LLVM moves plain loads of nearby words together, and when each is then
/// spread over a vector, a register tile no longer fits.
///
/// # Safety
///
/// As for [`read`].
#[inline(always)]
pub unsafe fn read_in_place<K: Sharing>(place: *mut u8, unit: usize) -> u32 {
    // SAFETY: by this function's contract.
    unsafe {
        match (K::IS_CONTENDED, unit) {
            (false, 4) => place.cast::<u32>().read_volatile(),
            _ => read::<K>(place, unit),
        }
    }
}

/// Any address will do, since a prefetch never faults.
#[inline(always)]
#[allow(unused_variables)]
pub fn prefetch(place: *const u8) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: the target has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(place.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the instruction changes nothing that a program can see.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) place, options(readonly, nostack, preserves_flags));
    }
}

/// # Safety
///
/// As for [`read`], and the bytes may be written.
#[inline(always)]
pub unsafe fn write<K: Sharing>(place: *mut u8, unit: usize, word: u32) {
    // SAFETY: by this function's contract.
    unsafe {
        match (K::IS_CONTENDED, unit) {
            (false, 1) => place.write(word as u8),
            (false, 2) => place.cast::<u16>().write(word as u16),
            (false, _) => place.cast::<u32>().write(word),
            (true, 1) => AtomicU8::from_ptr(place).store(word as u8, Relaxed),
            (true, 2) => AtomicU16::from_ptr(place.cast()).store(word as u16, Relaxed),
            (true, _) => AtomicU32::from_ptr(place.cast()).store(word, Relaxed),
        }
    }
}

/// # Safety
///
/// As for [`read`], for each unit of `into`, which is a whole number of them.
#[inline(always)]
pub unsafe fn read_run<K: Sharing, S: Lanes>(
    simd: S::Simd,
    place: *mut u8,
    unit: usize,
    into: &mut [u8],
) {
    // SAFETY: by this function's contract. `into` is borrowed, so it is no part of the memory.
    unsafe {
        if !K::IS_CONTENDED {
            place.copy_to_nonoverlapping(into.as_mut_ptr(), into.len());
        } else if !vector::read::<S>(simd, place, into) {
            for index in 0..into.len() / unit {
                let word = read::<K>(place.add(index * unit), unit).to_le_bytes();
                into.as_mut_ptr().add(index * unit).copy_from_nonoverlapping(word.as_ptr(), unit);
            }
        }
    }
}

/// # Safety
///
/// As for [`write`], for each unit of `from`, which is a whole number of them.
#[inline(always)]
pub unsafe fn write_run<K: Sharing, S: Lanes>(
    simd: S::Simd,
    place: *mut u8,
    unit: usize,
    from: &[u8],
) {
    // SAFETY: by this function's contract. `from` is borrowed, so it is no part of the memory.
    unsafe {
        if !K::IS_CONTENDED {
            place.copy_from_nonoverlapping(from.as_ptr(), from.len());
        } else if !vector::write::<S>(simd, place, from) {
            for index in 0..from.len() / unit {
                let mut word = [0; 4];
                from.as_ptr().add(index * unit).copy_to_nonoverlapping(word.as_mut_ptr(), unit);
                write::<K>(place.add(index * unit), unit, u32::from_le_bytes(word));
            }
        }
    }
}

/// Each function moves the bytes and gives `true`, if one instruction of the level can.
#[allow(unused_variables)]
mod vector {
    use super::Lanes;

    macro_rules! moves {
        ($(
            #[$cfg:meta] $ty:ty, $class:ident, $feature:literal $(if $count:pat)?,
            $load:literal, $store:literal;
        )*) => {
            /// # Safety
            ///
            /// As for [`super::read_run`].
            #[inline(always)]
            pub unsafe fn read<S: Lanes>(simd: S::Simd, place: *const u8, into: &mut [u8]) -> bool {
                $(#[$cfg]
                if into.len() == size_of::<$ty>() $(&& matches!(S::COUNT, $count))? {
                    #[inline]
                    #[target_feature(enable = $feature)]
                    unsafe fn load(place: *const u8, into: *mut $ty) {
                        let vector: $ty;
                        // SAFETY: both places have room for the vector.
                        unsafe {
                            std::arch::asm!(
                                $load, place = in(reg) place, vector = out($class) vector,
                                options(readonly, nostack, preserves_flags),
                            );
                            into.write_unaligned(vector);
                        }
                    }
                    // SAFETY: the level or the target has the feature, and the lengths match.
                    unsafe { load(place, into.as_mut_ptr().cast()) };
                    return true;
                })*
                false
            }

            /// # Safety
            ///
            /// As for [`super::write_run`].
            #[inline(always)]
            pub unsafe fn write<S: Lanes>(simd: S::Simd, place: *mut u8, from: &[u8]) -> bool {
                $(#[$cfg]
                if from.len() == size_of::<$ty>() $(&& matches!(S::COUNT, $count))? {
                    #[inline]
                    #[target_feature(enable = $feature)]
                    unsafe fn store(place: *mut u8, from: *const $ty) {
                        // SAFETY: both places have room for the vector.
                        unsafe {
                            std::arch::asm!(
                                $store, place = in(reg) place,
                                vector = in($class) from.read_unaligned(),
                                options(nostack, preserves_flags),
                            );
                        }
                    }
                    // SAFETY: the level or the target has the feature, and the lengths match.
                    unsafe { store(place, from.as_ptr().cast()) };
                    return true;
                })*
                false
            }
        };
    }

    moves! {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::__m512i, zmm_reg, "avx512f" if 16..,
            "vmovups {vector}, [{place}]", "vmovups [{place}], {vector}";
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::__m256i, ymm_reg, "avx" if 8..,
            "vmovups {vector}, [{place}]", "vmovups [{place}], {vector}";
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::__m128i, xmm_reg, "avx" if 8..,
            "vmovups {vector}, [{place}]", "vmovups [{place}], {vector}";
        #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
        std::arch::x86_64::__m128i, xmm_reg, "sse2",
            "movups {vector}, [{place}]", "movups [{place}], {vector}";
        #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
        u64, reg, "sse2" if 1,
            "mov {vector}, [{place}]", "mov [{place}], {vector}";
        #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
        u64, reg, "neon" if 1,
            "ldr {vector}, [{place}]", "str {vector}, [{place}]";
        #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
        std::arch::aarch64::uint32x4_t, vreg, "neon",
            "ldr {vector:q}, [{place}]", "str {vector:q}, [{place}]";
    }
}
