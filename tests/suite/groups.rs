//! Groups.

use keel_tests::*;

#[test]
fn every_operation_gives_the_standards_order() {
    passes("groups/operations", &[6]);
}
