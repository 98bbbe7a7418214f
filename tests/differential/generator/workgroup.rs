//! A random program whose invocations work together, and its meaning as a loop over each workgroup.

use crate::code::Code;
use crate::scope::Generator;
use crate::types::U32;

/// What invocation `i` gets on the device, from its `word`, and on the host, from all `words`.
const STEPS: [[&str; 2]; 9] = [
    ["digest(workgroup::reduce(make(word), pick))", "digest(first(words.len()))"],
    ["digest(workgroup::scan(make(word), pick))", "digest(first(i + 1))"],
    [
        "digest(workgroup::exclusive_scan(make(word), make(0), pick))",
        "digest(if i == 0 { make(0) } else { first(i) })",
    ],
    [
        "digest(workgroup::broadcast(make(word), workgroup::size() / 2))",
        "digest(make(words[words.len() / 2]))",
    ],
    [
        "{ let slot: &mut Item = shared(); if i == 0 { *slot = make(word); } digest(workgroup::uniform_load(slot)) }",
        "digest(make(words[0]))",
    ],
    ["workgroup::sum(word)", "words.iter().fold(0u32, |a, b| a.wrapping_add(*b))"],
    [
        "workgroup::exclusive_sum(word as u8) as u32",
        "words[..i].iter().fold(0u8, |a, b| a.wrapping_add(*b as u8)) as u32",
    ],
    [
        "workgroup::min(word as i16) as u32",
        "words.iter().map(|word| *word as i16).min().unwrap() as u32",
    ],
    ["workgroup::any(word % 31 == 0) as u32", "words.iter().any(|word| word % 31 == 0) as u32"],
];

/// The module `w{seed}`.
pub fn generate(seed: u64) -> String {
    let mut generator = Generator::new(seed);
    let ty = generator.any_type(1);
    generator.bind("word", &U32, false);
    let (value, digest) = (generator.constructor(&ty, 0), ty.digest(&Code::atom("item.1")));
    let shape = [12, 4, 3].map(|most| generator.rng.usize(1..=most));
    let size: usize = shape.iter().product();
    let (mut on_device, mut on_host) = (String::new(), String::new());
    for _ in 0..4 {
        let [collective, serial] = generator.pick(&STEPS);
        on_device += &format!("word = mix(word, {collective});\n");
        on_host += &format!(
            "let first = |count: usize| words[..count].iter().map(|word| make(*word)).reduce(pick).unwrap();
            words = (0..{size}).map(|i| mix(words[i], {serial})).collect();\n"
        );
    }
    format!(
        "mod w{seed} {{ use super::*;
#[device] type Item = (u32, {ty});
#[device] fn make(word: u32) -> Item {{ (word >> 27, {value}) }}
#[device] fn pick(a: Item, b: Item) -> Item {{ if b.0 > a.0 {{ b }} else {{ a }} }}
#[device] fn digest(item: Item) -> u32 {{ {digest} }}
#[kernel(workgroup_size = {shape:?})]
fn program(all: &mut [u32]) {{
    let i = local_index();
    let mut word = all[group_id().x * workgroup::size() + i];
    for _ in 0..=workgroup::max(word) % 3 {{\n{on_device}}}
    all[group_id().x * workgroup::size() + i] = word;
}}
fn on_host(mut words: Vec<u32>) -> Vec<u32> {{
    for _ in 0..=words.iter().max().unwrap() % 3 {{\n{on_host}}}
    words
}}
pub fn check(device: &Device, seed: u64) -> Outcome {{
    let words: Vec<u32> = (0..3 * {size}).map(|i| mix(mix(seed as u32, i), 1)).collect();
    let mut all = device.upload(&words)?;
    program::launch(device, Grid::groups(3), &mut all)?;
    let expected: Vec<u32> = words.chunks({size}).flat_map(|words| on_host(words.to_vec())).collect();
    let agrees = kernel_tests::block_on(all.to_vec_async())? == expected;
    Ok((!agrees).then(|| \"the workgroups of `w{seed}` differ\".into()))
}} }}\n"
    )
}
