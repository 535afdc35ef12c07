//! Parameter files, as editors and people really save them.

use super::*;
use proptest::prelude::*;
use std::fs;

const SAMPLE: &str = include_str!("fixtures/mca-params.conf");
const SAMPLE_VALUES: [&str; 8] = [
    "wait_spin=250ms",
    "log_name=run #1, = quoted",
    "mpi_thread_level=multiple",
    "btl=self,shm",
    "pml=",
    "pml_depth=-3",
    "btl_shm_eager_limit=16k",
    "btl_shm_single_copy=false",
];

fn with_file(contents: impl AsRef<[u8]>) -> Result<Settings, String> {
    let prefix = tempfile::tempdir().unwrap();
    fs::create_dir(prefix.path().join("etc")).unwrap();
    fs::write(prefix.path().join("etc/keel-mca-params.conf"), contents).unwrap();
    load(&sources(Some(prefix.path()), &[]))
}

#[test]
fn the_sample_of_the_first_version_is_read() {
    assert_eq!(values(&with_file(SAMPLE).unwrap()), SAMPLE_VALUES);
}

#[test]
fn quotes_and_comments_are_told_from_values() {
    for (line, value) in [("'a b '", "a b"), ("“a”  # curly", "a"), ("a#b", "a#b"), ("it's # so", "it's"), ("", "")]
    {
        assert_eq!(with_file(format!("log_name = {line}")).unwrap().get(&LOG), value);
    }
    assert_eq!(with_file(b"# caf\xe9 in Latin-1\npml_depth = 5").unwrap().get(&DEPTH), 5);
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    assert_refused(with_file("\r\n\r\nbtl self"), &["keel-mca-params.conf:3", "name = value"]);
    assert_refused(with_file("#\npml_dept = 1"), &["keel-mca-params.conf:2", "did you mean \"pml_depth\"?"]);
    assert_refused(with_file("log_name = \"a"), &[":1", "no closing quote"]);
    assert_refused(with_file("btl = \"self\",\"shm\""), &[":1", "one pair of quotes"]);
    assert_refused(with_file(b"log_name = caf\xe9"), &[":1", "UTF-8"]);
    assert_refused(with_file(SAMPLE.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), &["UTF-8"]);
    assert_refused(with_file("#".repeat((1 << 20) + 1)), &["over 1 MiB"]);
}

#[test]
fn a_directory_in_the_place_of_the_file_is_an_error() {
    let prefix = tempfile::tempdir().unwrap();
    fs::create_dir_all(prefix.path().join("etc/keel-mca-params.conf")).unwrap();
    assert_refused(load(&sources(Some(prefix.path()), &[])), &["cannot read", "keel-mca-params.conf"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_way_a_file_is_saved_changes_nothing(
        mark in "\u{feff}?",
        ending in "(\n|\r\n|\r){1,2}",
        space in "[ \t\u{a0}]{0,2}",
        upper_case: bool,
    ) {
        let respelt = SAMPLE.lines().map(|line| match line.split_once('=') {
            Some((name, value)) => {
                let name = if upper_case { name.to_uppercase() } else { name.to_owned() };
                ["", &name, "=", value, ""].join(&space)
            }
            None => format!("{space}{line}"),
        });
        let text = mark + &respelt.collect::<Vec<_>>().join(&ending);
        prop_assert_eq!(values(&with_file(text).unwrap()), SAMPLE_VALUES);
    }

    #[test]
    fn any_error_names_the_file(text in "((btl|log_name|pml_depth)?[ =#\"'“”é1\r\n]{0,6}){0,4}") {
        if let Err(message) = with_file(text) {
            prop_assert!(message.contains("keel-mca-params.conf:"), "{}", message);
        }
    }
}
