//! Messages and requests.

use keel_tests::*;

#[test]
fn every_mode_and_size_arrives_whole() {
    passes("point_to_point/sizes", &[1, 2, 3]);
}

#[test]
fn messages_match_in_the_order_sent() {
    passes("point_to_point/ordering", &[1, 2, 5]);
}

#[test]
fn order_and_data_hold_with_almost_no_credit() {
    job("point_to_point/ordering", 3).mca("pml_unexpected_limit", "64k").succeeds();
    job("point_to_point/sizes", 2).mca("pml_unexpected_limit", "64k").succeeds();
}

#[test]
fn receives_and_probes_get_the_right_message() {
    passes("point_to_point/matching", &[2]);
}

#[test]
fn every_wait_and_test_reports_what_it_should() {
    passes("point_to_point/requests", &[1]);
}

#[test]
fn an_operation_is_cancelled_or_carried_out() {
    passes("point_to_point/cancel", &[2]);
}

#[test]
fn buffered_sends_obey_their_buffer() {
    passes("point_to_point/buffered", &[2]);
}

#[test]
fn bad_arguments_are_named() {
    passes("point_to_point/arguments", &[1]);
}

#[test]
fn a_flood_takes_bounded_memory() {
    passes("point_to_point/flood", &[2, 4]);
}

#[test]
fn both_ranks_can_send_before_either_receives() {
    passes("point_to_point/send_first", &[2]);
}

#[test]
fn a_message_can_exceed_two_gibibytes() {
    passes("point_to_point/huge", &[2]);
}

#[test]
fn a_send_that_nobody_receives_is_an_error_and_no_hang() {
    job("point_to_point/unreceived", 2).arg("waited").succeeds();
    job("point_to_point/unreceived", 2).arg("freed").fails_with(&["MPI_Finalize", "1048576 bytes with tag 77"]);
}

#[test]
fn a_failed_receive_withdraws_the_send_beside_it() {
    passes("point_to_point/failed_half", &[2]);
}

#[test]
fn a_freed_receive_gets_its_message_during_finalize() {
    for (ranks, len) in [(2, "4"), (3, "1000000")] {
        job("point_to_point/freed_receive", ranks).arg(len).succeeds();
    }
}
