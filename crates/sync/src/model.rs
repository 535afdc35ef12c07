//! Runs models under loom, as written and with one edge weakened.

use crate::Edge;
use std::process::Command;
use std::sync::LazyLock;

const WEAKENED: &str = "KEEL_MODEL_WEAKENED_EDGE";

pub(crate) fn is_weakened(edge: Edge) -> bool {
    static NAME: LazyLock<Option<String>> = LazyLock::new(|| std::env::var(WEAKENED).ok());
    NAME.as_deref() == Some(edge.0)
}

/// Checks that `model` holds in every execution with up to `preemptions` preemptions, and that it no longer does when
/// any one of `edges` is weakened. Call it once in a test, from the test's own thread.
pub fn prove(preemptions: usize, edges: &[Edge], model: fn()) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = Some(preemptions);
    checker.max_branches = 10_000;
    checker.check(model);
    if std::env::var_os(WEAKENED).is_none() {
        edges.iter().copied().for_each(assert_fails_without);
    }
}

/// A failing model can abort its process, so the current test runs again in a process of its own.
fn assert_fails_without(edge: Edge) {
    let test = std::thread::current().name().expect("a test's thread has its name").to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--exact", &test, "--nocapture"]).env(WEAKENED, edge.0).output().unwrap();
    let report = String::from_utf8_lossy(&output.stderr);
    let found = ["Causality violation", "deadlock", "assertion"].iter().any(|finding| report.contains(finding));
    assert!(found && !output.status.success(), "the model finds no fault without {edge:?}:\n{report}");
}
