//! Datatypes, packing and reduction operations.

use keel_tests::*;

#[test]
fn predefined_types_match_the_c_compiler() {
    passes("datatype/predefined", &[1]);
}

#[test]
fn constructors_select_and_decode() {
    passes("datatype/constructors", &[1]);
}

#[test]
fn packed_data_and_partial_messages() {
    passes("datatype/packing", &[1]);
}

#[test]
fn derived_types_cross_every_protocol() {
    passes("datatype/transpose", &[1, 2]);
}

#[test]
fn sizes_and_counts_past_32_bits() {
    passes("datatype/huge", &[2]);
}

#[test]
fn predefined_and_user_operations() {
    passes("datatype/operations", &[1, 2, 5]);
}

#[test]
fn bad_arguments_are_named() {
    passes("datatype/bad_arguments", &[1]);
}
