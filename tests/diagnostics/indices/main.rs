//! Random programs with wild indices must stay within their memory, and compute what they mean.
//!
//! On the checked device they run optimised, with a check in place of each that the optimiser has
//! dropped. On a driver they run with no checks but their own. `INDEX_SEEDS=FIRST..END` picks them.

mod generate;
mod launch;
mod meaning;
mod program;

use std::env;

use kernel_compiler::{Targets, expand};
use kernel_runtime::checked::{Fault, Options};
use kernel_runtime::{Device, Error};
use proc_macro2::{TokenStream, TokenTree};
use quote::{format_ident, quote};

use meaning::Arguments;
use program::Program;

#[test]
fn the_checked_device_confirms_each_check_that_is_dropped() {
    check_all(&Device::checked_with(&Options::new().step_limit(200_000)).unwrap(), 400);
}

#[test]
fn shaders_with_no_other_checks_compute_what_their_programs_mean() {
    let Some(device) = kernel_tests::gpu() else { return };
    // Some of these programs reach the cap, which fails the device.
    let uncapped = device.info().loop_cap.is_none().then_some(device);
    kernel_tests::required(uncapped, "a driver with no loop cap")
        .inspect(|device| check_all(device, 40));
}

fn check_all(device: &Device, count: u64) {
    let seeds = env::var("INDEX_SEEDS").map_or(0..count, |seeds| {
        let (first, end) = seeds.split_once("..").expect("INDEX_SEEDS must be FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let (bundles, mut compared, mut tested) = (bundles(), 0, 0);
    for seed in seeds.clone() {
        let program = generate::generate(seed);
        let fail = |message: String| -> ! { panic!("seed {seed}: {message}\n{program}") };
        let shader = launch::compile(&program, &bundles).unwrap_or_else(|errors| fail(errors));
        tested += usize::from(!shader.bounds_test.is_empty());
        let kernel = launch::kernel(shader);
        for (arguments, meaning) in launches(&program, seed) {
            // There a loop may not end.
            if meaning.is_unspecified && device.as_wgpu().is_some() {
                continue;
            }
            let found = match launch::run(device, kernel, program.lane_bits, &arguments) {
                Ok(buffers) if meaning.is_unspecified || buffers == meaning.buffers => {
                    compared += usize::from(!meaning.is_unspecified);
                    continue;
                }
                Err(Error::Checked(it))
                    if meaning.is_unspecified && it.fault == Fault::StepLimit =>
                {
                    continue;
                }
                Ok(buffers) => format!("expected {:?}, but got {buffers:?}", meaning.buffers),
                Err(error) => error.to_string(),
            };
            fail(format!("{found}\nwith {arguments:?}\n{}", kernel.wgsl()));
        }
    }
    let count = seeds.count();
    println!("{count} programs, {tested} with a bounds test, agree in {compared} launches");
    assert!(compared >= count, "few launches have a specified result");
}

/// Random ones, and after each, one whose buffers just hold its indices and one that falls short.
fn launches(program: &Program, seed: u64) -> Vec<(Arguments, meaning::Meaning)> {
    let (mut rng, mut all) = (fastrand::Rng::with_seed(!seed), Vec::new());
    let word = |rng: &mut fastrand::Rng| match rng.u32(..16) {
        0 => [(1 << 31) - 1, 1 << 31, !2, !0][rng.usize(..4)],
        _ => rng.u32(..9),
    };
    for _ in 0..3 {
        let groups = [rng.u32(1..=3), rng.u32(1..=2)];
        let invocations: u32 = groups.iter().chain(&program.size).product();
        let parameters = [word(&mut rng), word(&mut rng), word(&mut rng), rng.u32(..invocations)];
        let mut lengths = [(); 4].map(|()| rng.u64(..12));
        for round in 0..3 {
            let buffers = std::array::from_fn(|buffer| {
                let count =
                    lengths.get(buffer).map_or(invocations.into(), |it| it * [1, 4, 4, 1][buffer]);
                let mask = u32::MAX >> if buffer == 2 { 32 - program.lane_bits } else { 0 };
                let mut rng = fastrand::Rng::with_seed(seed + buffer as u64);
                (0..count).map(|_| word(&mut rng) & mask).collect()
            });
            let arguments = Arguments { groups, parameters, buffers };
            let Some(meaning) = meaning::run(program, &arguments) else { break };
            for (length, reach) in
                lengths.iter_mut().zip(meaning.reach).filter(|it| (1..200).contains(&it.1))
            {
                *length = reach - u64::from(round == 1 && rng.bool());
            }
            all.push((arguments, meaning));
        }
    }
    all
}

/// What a link chain would bring for a program's imports.
fn bundles() -> TokenStream {
    /// The last token of the body of the macro that the item exports.
    fn bundle(tokens: TokenStream) -> Option<TokenTree> {
        let mut tokens = tokens.into_iter().skip_while(|token| token.to_string() != "macro_rules");
        let mut last = tokens.nth(3)?;
        for skipped in [1, 0, 0] {
            let TokenTree::Group(group) = last else { return None };
            last = Vec::from_iter(group.stream()).into_iter().nth_back(skipped)?;
        }
        Some(last)
    }

    let exported = program::IMPORTS.map(|name| {
        let (generics, result) = match name {
            "shared" => (quote!(<'a, T>), quote!(&'a mut T)),
            "barrier" => (quote!(), quote!(())),
            "local_index" => (quote!(), quote!(usize)),
            _ => (quote!(), quote!(Vector<usize, 3>)),
        };
        let name = format_ident!("{name}");
        let item = quote!(fn #name #generics() -> #result { intrinsic!(#name) });
        bundle(expand::link(quote!(((runtime) builtin() #item)), Targets::DEFAULT))
            .expect("a built-in has a macro")
    });
    quote!(#(#exported)*)
}
