//! The harness must be able to fail.

use keel_tests::Run;
use std::time::Duration;

#[test]
#[should_panic(expected = "the time limit ended")]
fn a_command_that_hangs_fails_its_test() {
    Run::new("sleep").arg("600").limit(Duration::from_millis(50)).output();
}

#[test]
#[should_panic(expected = "exit status: 3")]
fn a_failing_command_fails_its_test() {
    Run::new("sh").args(["-c", "exit 3"]).succeeds();
}

#[test]
#[should_panic(expected = "expected \"oops\" once")]
fn a_repeated_message_fails_its_test() {
    Run::new("sh").args(["-c", "echo oops oops >&2; exit 1"]).fails_with(&["oops"]);
}
