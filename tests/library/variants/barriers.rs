//! Each barrier of the library is needed: without it, the checked device faults one of the tests.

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

/// Runs the tests of a file's kernels until one reports a race.
fn is_missed(file: &Path, line: usize) -> bool {
    let filter = match file.to_str().unwrap().trim_start_matches("src/").trim_end_matches(".rs") {
        "group" => "the_reductions_match",
        "attention/by_tiles" | "attention/dots" => "gpu_decode",
        "attention/backward/by_tiles" | "attention/backward/mod" => "_backward",
        "matmul/cooperative" => "the_matrix_units",
        "quantized/product" | "quantized/block" => "every_variant_multiplies",
        other => other.rsplit('/').next().unwrap(),
    };
    let mut tests = Command::new(env::current_exe().unwrap())
        .args([filter, "--nocapture", "--skip", "barriers::"])
        .env("KERNEL_DEVICE", "checked")
        .env("KERNEL_CHECKED", format!("subgroup=8,ignore-barrier={}:{line}", file.display()))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut printed = BufReader::new(tests.stderr.take().unwrap()).lines();
    let is_missed = printed.any(|line| line.unwrap().contains("data race in kernel"));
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
