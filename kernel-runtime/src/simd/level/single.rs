//! One lane, for a kernel that runs as a plain loop. Each rounds as the levels that it serves do.

/// For the levels that have a fused multiply-add.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub mod fused {
    level! {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt"))]
        1 lanes in u32, if is_present();
        splat(word) = word;
        words {}
        lanes {
            mul_add(a, b, c) = f32::mul_add(a, b, c);
        }
    }

    fn is_present() -> bool {
        cfg_select! {
            target_arch = "x86_64" => { super::super::avx2::Proof::new().is_some() }
            _ => { super::super::neon::Proof::new().is_some() }
        }
    }
}

pub mod unfused {
    level! {
        1 lanes in u32, if true;
        splat(word) = word;
        words {}
        lanes {}
    }
}
