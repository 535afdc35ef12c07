//! Components that are found on the path, and their manifests.

use keel_base::Result;
use keel_mca::{COMPONENT_PATH, Component, Framework, Registry, Settings};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::fs;
use tempfile::TempDir;

static BTL: Framework = Framework::new("btl", "Transports.");
static SHM: Component = Component::new(&BTL, "shm", 50, "Shared memory.").aliases(&["sm"]);
static REGISTRY: Registry = Registry { frameworks: &[&BTL], components: &[&SHM], params: &[&COMPONENT_PATH] };

const MANIFEST: &str = "\
summary = A network.
priority = 60

parameter = btl_net_limit
type = size
default = 4k
minimum = 1k
help = A limit.

parameter = btl_net_mode
type = choice
choices = fast, safe
default = safe
help = A mode.
";

fn directory(files: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
    directory
}

fn load(manifest: &str, pairs: &[(&str, &str)]) -> Result<Settings> {
    let directory = directory(&[("btl_net.so", ""), ("btl_net.conf", manifest)]);
    let path = ("mca_base_component_path", directory.path().to_str().unwrap());
    Settings::from_pairs(&REGISTRY, &[pairs, &[path]].concat())
}

fn summary(settings: &Settings) -> Vec<String> {
    let components = settings.selected(&BTL).into_iter().map(|selected| selected.component);
    let values = |of: &Component| of.specs().map(|spec| format!(" {}", settings.lookup(spec).0)).collect::<String>();
    components.map(|component| format!("{} {}{}", component.name, component.priority, values(component))).collect()
}

#[test]
fn a_plug_in_is_selected_and_set_like_any_component() {
    assert_eq!(summary(&load(MANIFEST, &[]).unwrap()), ["net 60 4k safe", "shm 50"]);
    let pairs = [("btl", "net"), ("btl_net_limit", "2048"), ("btl_net_mode", "FAST")];
    assert_eq!(summary(&load(MANIFEST, &pairs).unwrap()), ["net 60 2k fast"]);
    for (pair, phrase) in [(("btl_net_limit", "5"), "a size from 1k"), (("btl_net_limt", "5"), "\"btl_net_limit\"?")] {
        let message = load(MANIFEST, &[pair]).err().unwrap().to_string();
        assert!(message.contains(phrase), "{message}");
    }
}

#[test]
fn a_manifest_reads_alike_however_it_was_saved() {
    let saved =
        format!("\u{feff}{}", MANIFEST.to_uppercase().replace('\n', " \r\n\r\n  ").replace("FAST, SAFE", "fast safe"));
    assert_eq!(summary(&load(&saved, &[]).unwrap()), ["net 60 4k safe", "shm 50"]);
}

#[test]
fn a_fault_in_a_manifest_is_named_with_its_line() {
    for (good, bad, phrase) in [
        ("priority = 60", "", "btl_net.conf lacks a line \"priority = ...\""),
        ("priority = 60", "priority = high", "btl_net.conf:2: bad priority"),
        ("btl_net_limit", "btl_shm_limit", ":4: a parameter's name is btl_net_ and then"),
        ("btl_net_mode", "btl_net_limit", ":10: there is a parameter btl_net_limit already"),
        ("type = size", "type = bytes", ":5: a type is flag, integer"),
        ("default = 4k", "default = 4", ":6: bad default \"4\": expected a size from 1k"),
        ("minimum", "minimal", ":7: expected type, default"),
        ("minimum = 1k", "default = 1k", ":7: default is given twice"),
        ("minimum = 1k", "choices = a", ":7: a parameter of type size has no choices"),
        ("help = A mode.", "", ":10: btl_net_mode lacks a line \"help = ...\""),
    ] {
        let message = load(&MANIFEST.replace(good, bad), &[]).err().unwrap().to_string();
        assert!(message.contains(phrase), "{message}");
    }
}

#[test]
fn the_first_of_a_name_counts_and_what_is_ignored_is_said() {
    let first = directory(&[("btl_net.so", ""), ("btl_net.conf", MANIFEST), ("btl_sm.so", ""), ("btl_bare.so", "")]);
    let second = directory(&[("btl_net.so", ""), ("btl_net.conf", "never read"), ("libother.so", "")]);
    let path = format!("{0}::{0}/absent: {1}", first.path().display(), second.path().display());
    let settings = Settings::from_pairs(&REGISTRY, &[("mca_base_component_path", &path)]).unwrap();
    assert_eq!(summary(&settings), ["net 60 4k safe", "shm 50"]);
    assert_eq!(settings.component_directories(), [first.path(), second.path()]);
    let [absent, bare] = settings.notices() else { panic!("{:?}", settings.notices()) };
    assert!(absent.ends_with("it is no directory") && bare.ends_with("it has no btl_bare.conf beside it"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_manifest_is_read_or_refused_by_name(edits in prop::collection::vec(any::<(usize, usize, char)>(), 1..3)) {
        let mut lines: Vec<_> = MANIFEST.lines().map(String::from).collect();
        for (line, other, letter) in edits {
            let (line, other) = (line % lines.len(), other % (2 * lines.len()));
            lines[line] = lines.get(other).cloned().unwrap_or_else(|| format!("{}{letter}", lines[line]));
        }
        match load(&lines.join("\n"), &[]) {
            Ok(settings) => prop_assert_eq!(settings.selected(&BTL).len(), 2),
            Err(cause) => prop_assert!(cause.to_string().contains("btl_net.conf"), "{}", cause),
        }
    }
}
