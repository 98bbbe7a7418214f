//! Each barrier of the library is needed: without it, the checked device faults one of the tests.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// Each with its line, and from the crate's folder.
fn barriers_in(path: &Path) -> Vec<(PathBuf, usize)> {
    let whole = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if whole.is_dir() {
        let names = fs::read_dir(whole).unwrap().map(|entry| entry.unwrap().file_name());
        return names.flat_map(|name| barriers_in(&path.join(name))).collect();
    }
    let source = fs::read_to_string(whole).unwrap();
    let lines = (1..).zip(source.lines()).filter(|(_, text)| text.trim() == "barrier();");
    lines.map(|(line, _)| (path.into(), line)).collect()
}

/// Runs the other tests until one reports a race.
fn is_missed(file: &Path, line: usize) -> bool {
    let module = file.with_extension("").iter().nth(1).unwrap().to_string_lossy().into_owned();
    let filter = if module == "rows" { "every_team" } else { &module };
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
    let mut barriers = barriers_in(Path::new("src"));
    assert!(barriers.len() >= 5, "{barriers:?}");
    barriers.retain(|(file, line)| !is_missed(file, *line));
    assert_eq!(barriers, [], "these are not needed");
}
