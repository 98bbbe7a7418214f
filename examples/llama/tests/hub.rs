//! Downloads, from a mock hub.

mod common;

use std::{fs, thread};

use common::mock_hub::{COMMIT, Fault, MockHub};
use common::{Folder, assert_fails, config_json, safetensors};
use llama::{Config, Source, Weights};
use serde_json::json;

const FILE: &str = "model.safetensors";
const BYTES: &[u8] = b"0123456789";

#[test]
fn a_sharded_model_downloads_once_and_then_needs_no_network() {
    let mock = MockHub::serve(&[
        ("config.json", config_json(json!({})).as_bytes()),
        (
            "model.safetensors.index.json",
            br#"{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}"#,
        ),
        ("1.safetensors", &safetensors(&[("a", "F32", &[1], &1f32.to_le_bytes())])),
        ("2.safetensors", &safetensors(&[("b", "F32", &[1], &2f32.to_le_bytes())])),
    ]);
    for cold in [true, false] {
        Config::load(&mock.source()).unwrap();
        let weights = Weights::open(&mock.source()).unwrap();
        assert_eq!(weights.read("a", &[1]).unwrap().into_f32(), [1.0]);
        assert_eq!(weights.read("b", &[1]).unwrap().into_f32(), [2.0]);
        assert_eq!(mock.state().requests.drain(..).count() > 0, cold);
    }
}

#[test]
fn files_land_in_the_standard_layout_and_share_a_commit() {
    let mock = MockHub::serve(&[(FILE, BYTES), ("other.json", b"{}")]);
    let root = mock.hub.cache.join("models--owner--model");
    let path = mock.source().file(FILE).unwrap();
    assert_eq!(path, root.join("snapshots").join(COMMIT).join(FILE));
    assert_eq!(fs::read_to_string(root.join("refs/main")).unwrap(), COMMIT);

    mock.state().requests.clear();
    mock.source().file("other.json").unwrap();
    assert!(mock.state().requests[0].contains(&format!("/resolve/{COMMIT}/")));
}

#[test]
fn a_cut_download_resumes_or_starts_again() {
    for then in [None, Some(Fault::IgnoresRange)] {
        let mock = MockHub::serve(&[(FILE, BYTES)]);
        mock.state().fault = Some(Fault::CutsBody);
        assert_fails(mock.source().file(FILE), "run again to resume");
        mock.state().fault = then;
        assert_eq!(fs::read(mock.source().file(FILE).unwrap()).unwrap(), BYTES);
        assert!(mock.state().requests.last().unwrap().contains("range: bytes=5-"));
    }
}

#[test]
fn a_corrupt_download_is_not_kept() {
    let mock = MockHub::serve(&[(FILE, BYTES)]);
    mock.state().fault = Some(Fault::FlipsBit);
    assert_fails(mock.source().file(FILE), "SHA-256");
    mock.state().fault = None;
    assert_eq!(fs::read(mock.source().file(FILE).unwrap()).unwrap(), BYTES);
}

#[test]
fn deleting_a_damaged_file_gets_a_fresh_one() {
    let mock = MockHub::serve(&[(FILE, BYTES)]);
    let path = mock.source().file(FILE).unwrap();
    fs::write(&path, "damaged").unwrap();
    fs::remove_file(&path).unwrap();
    assert_eq!(fs::read(mock.source().file(FILE).unwrap()).unwrap(), BYTES);
}

#[test]
fn simultaneous_downloads_agree() {
    let mock = MockHub::serve(&[(FILE, BYTES)]);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(fs::read(mock.source().file(FILE).unwrap()).unwrap(), BYTES));
        }
    });
}

#[test]
fn a_gated_model_needs_its_token() {
    let mut mock = MockHub::serve(&[("config.json", b"{}")]);
    mock.state().token = Some("open-sesame");
    assert_fails(mock.source().file("config.json"), "set HF_TOKEN");
    mock.hub.token = Some("open-sesame".into());
    mock.source().file("config.json").unwrap();
}

#[test]
fn offline_only_required_files_are_errors() {
    let mut mock = MockHub::serve(&[("config.json", config_json(json!({})).as_bytes())]);
    mock.source().file("config.json").unwrap();
    mock.state().fault = Some(Fault::Down);
    Config::load(&mock.source()).unwrap();
    assert_fails(mock.source().file(FILE), "not in the cache and cannot be reached");
    mock.hub.offline = true;
    assert_fails(mock.source().file(FILE), "HF_HUB_OFFLINE");
}

#[test]
fn wrong_names_are_explained() {
    let mock = MockHub::serve(&[]);
    let on_hub = |name| Source::on_hub(mock.hub.clone(), name);
    assert_fails(on_hub("owner/typo").unwrap().file("config.json"), "no such model");
    for name in ["", "./folder", "../folder", "/folder", "a/b/c", "a b", "owner/"] {
        assert_fails(on_hub(name), "neither a folder nor");
    }
    let folder = Folder::new().with(FILE, BYTES);
    assert_fails(
        Source::find(folder.0.path().join(FILE).to_str().unwrap()),
        "neither a folder nor",
    );
}
