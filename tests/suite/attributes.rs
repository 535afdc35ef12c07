//! Cached attributes.

use keel_tests::*;

#[test]
fn on_communicators() {
    passes("attributes/communicators", &[1, 3]);
}

#[test]
fn on_datatypes() {
    passes("attributes/datatypes", &[1]);
}
