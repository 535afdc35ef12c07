//! Info objects.

use keel_tests::*;

#[test]
fn info_objects_work_in_every_phase() {
    job("info/objects", 2).args(["one", "two"]).succeeds();
}
