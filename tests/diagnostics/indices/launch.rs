//! Compiling a program in this process, and launching it as generated code would.

use kernel_compiler::{Shader, expand};
use kernel_runtime::__private::{
    BufferSlot, Guarantees, KernelParts, Loops, launch, readable, trusted_kernel, writable,
};
use kernel_runtime::prelude::*;
use kernel_runtime::{Features, Kernel};
use proc_macro2::TokenStream;
use quote::quote;

use crate::meaning::Arguments;
use crate::program::Program;

/// What lies on each side of a view, where no access may reach.
const FENCE: u8 = 0xa5;
const FENCE_BYTES: usize = 32;

pub fn compile(program: &Program, bundles: &TokenStream) -> Result<Shader, String> {
    let function = syn::parse_str(&program.to_string()).map_err(|error| error.to_string())?;
    let [x, y] = program.size.map(|it| it as usize);
    let shaders = expand::shaders(quote!(workgroup_size = [#x, #y]), &function, bundles.clone());
    Ok(shaders.map_err(|errors| errors.to_string())?.remove(0))
}

pub fn kernel(shader: Shader) -> &'static Kernel {
    let text = |text: String| &*text.leak();
    let checked = shader
        .checked
        .map(|it| (text(it.code), &*Vec::from_iter(it.texts.into_iter().map(text)).leak()));
    let element_bytes = Vec::from_iter(shader.buffers.iter().map(|buffer| buffer.2)).leak();
    let slots = shader
        .buffers
        .into_iter()
        .map(|(name, writable, _)| BufferSlot { name: text(name), writable });
    // A 16-bit store is the one thing here that has a variant.
    let variants = shader.variants.into_iter().map(|variant| (Features::INT16, text(variant.wgsl)));
    let parts = KernelParts {
        name: "program",
        wgsl: text(shader.wgsl),
        variants: Vec::from_iter(variants).leak(),
        has_cpu_code: false,
        checked_code: checked,
        workgroup_size: shader.workgroup_size,
        subgroup_sizes: shader.subgroup_sizes,
        shared_bytes: shader.shared_bytes,
        features: Features::NONE,
        buffers: Vec::from_iter(slots).leak(),
        parameter_words: shader.parameter_words,
        specialized: &[],
        alignments: &[],
    };
    let loops = [Loops::None, Loops::Finite, Loops::Unknown][shader.loops as usize];
    let guarantees = Guarantees {
        element_bytes,
        bounds_test: shader.bounds_test.leak(),
        loops,
        reads_group_count: shader.reads_group_count,
    };
    // SAFETY: all of it is what the compiler made.
    Box::leak(Box::new(unsafe { trusted_kernel(parts, guarantees) }))
}

/// The buffers after a launch. A fence that has changed shows as one more scalar.
pub fn run(
    device: &Device,
    kernel: &'static Kernel,
    lane_bits: u32,
    Arguments { groups, parameters, buffers }: &Arguments,
) -> Result<[Vec<u32>; 5], Error> {
    let widths = [4, 4, lane_bits as usize / 8, 4, 4];
    let upload = |(scalars, &width): (&Vec<u32>, &usize)| {
        let bytes = scalars.iter().flat_map(|scalar| scalar.to_le_bytes().into_iter().take(width));
        let fence = [FENCE; FENCE_BYTES];
        device.upload(&Vec::from_iter(fence.into_iter().chain(bytes).chain(fence)))
    };
    let mut all = buffers.iter().zip(&widths).map(upload).collect::<Result<Vec<_>, _>>()?;
    {
        let views = all.iter_mut().map(|it| it.slice_mut(FENCE_BYTES..it.len() - FENCE_BYTES));
        let [x, rows, y, counts, traces] =
            views.collect::<Result<Vec<_>, _>>()?.try_into().unwrap();
        let mut arguments = [
            readable(x.view().cast::<u32>()?),
            readable(rows.view().cast::<[u32; 4]>()?),
            match lane_bits {
                8 => writable(y.cast::<[u8; 4]>()?),
                16 => writable(y.cast::<[u16; 4]>()?),
                _ => writable(y.cast::<[u32; 4]>()?),
            },
            writable(counts.cast::<u32>()?),
            writable(traces.cast::<u32>()?),
        ];
        let grid = Grid::groups(groups.map(|count| count as usize));
        launch(device, kernel, None, (grid, None), &mut arguments, parameters)?;
    }
    let download = |(buffer, &width): (&Buffer<u8>, &usize)| {
        let bytes = buffer.to_vec()?;
        let (before, rest) = bytes.split_at(FENCE_BYTES);
        let (own, after) = rest.split_at(rest.len() - FENCE_BYTES);
        let scalar = |bytes: &[u8]| bytes.iter().rfold(0, |all, &byte| all << 8 | u32::from(byte));
        let damage = before.iter().chain(after).find(|&&byte| byte != FENCE);
        Ok(own.chunks(width).map(scalar).chain(damage.map(|&byte| byte.into())).collect())
    };
    Ok(all
        .iter()
        .zip(&widths)
        .map(download)
        .collect::<Result<Vec<_>, Error>>()?
        .try_into()
        .unwrap())
}
