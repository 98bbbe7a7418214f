//! Each barrier of the library is needed: without it, the checked device faults one of the tests.
//!
//! Atomics never race, so it cannot judge a barrier between them. A comment on the line leaves that out.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// Each file of the library with its text, by its path from the crate's folder.
fn sources() -> Vec<(PathBuf, String)> {
    fn under(path: &Path) -> Vec<(PathBuf, String)> {
        let whole = Path::new(env!("CARGO_MANIFEST_DIR")).join("../kernels").join(path);
        match fs::read_dir(&whole) {
            Ok(entries) => {
                entries.flat_map(|entry| under(&path.join(entry.unwrap().file_name()))).collect()
            }
            Err(_) => vec![(path.into(), fs::read_to_string(whole).unwrap())],
        }
    }
    under(Path::new("src"))
}

/// Runs the tests of a file's kernels until the checked device reports a fault.
fn is_missed(file: &Path, line: usize) -> bool {
    let filter = match file.to_str().unwrap().trim_start_matches("src/").trim_end_matches(".rs") {
        "group" => "the_reductions_match",
        "tile/staging" | "tile/schedule" => "tiles::",
        "tile/tensor_cores" => "tiles:: bf16_keeps",
        "matmul/loops/gemv" | "matmul/loops/gemv_gpu" => "decoding::",
        "parallel/radix" => "each_sort_is",
        "parallel/histogram" => "a_histogram_counts",
        "fft/pass" => "any_length_has",
        "quantized/block" => "it_multiplies",
        other => other.rsplit('/').next().unwrap(),
    };
    // Tensor cores need wider subgroups.
    let lanes = if file.starts_with("src/tile") { 32 } else { 8 };
    let mut tests = Command::new(env::current_exe().unwrap())
        .args(filter.split(' '))
        .args(["--nocapture", "--skip", "barriers::"])
        .env("KERNEL_DEVICE", "checked")
        .env("KERNEL_CHECKED", format!("subgroup={lanes},ignore-barrier={}:{line}", file.display()))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut printed = BufReader::new(tests.stderr.take().unwrap()).lines();
    let is_missed = printed.any(|line| line.unwrap().contains(" in kernel `"));
    tests.kill().and_then(|()| tests.wait()).unwrap();
    is_missed
}

#[test]
fn without_any_one_of_them_there_is_a_race() {
    let mut barriers = Vec::new();
    for (file, source) in sources() {
        let lines = (1..).zip(source.lines()).filter(|(_, text)| text.trim() == "barrier();");
        barriers.extend(lines.map(|(line, _)| (file.clone(), line)));
    }
    assert!(barriers.len() >= 10, "{barriers:?}");
    barriers.retain(|(file, line)| !is_missed(file, *line));
    assert_eq!(barriers, [], "these are not needed");
}
