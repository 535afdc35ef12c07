//! `MPI_T`. The values of the monitoring variables are tested in `monitoring`.

use keel_tests::*;
use serde_json::Value;
use std::collections::BTreeSet;

#[test]
fn a_write_before_init_takes_effect_and_a_bad_one_is_explained() {
    let run = job("tools/control", 2).mca("mpi_thread_level", "funneled").mca("btl_shm_eager_limit", "2k").succeeds();
    assert_eq!(run.stderr.matches("did you mean \"matching\"?").count(), 1, "{}", run.stderr);
}

#[test]
fn every_parameter_is_a_control_variable_and_absent_monitoring_is_explained() {
    let run = job("tools/catalog", 1).succeeds();
    let info: Value = serde_json::from_str(&tool("keel").args(["info", "--all", "--json"]).succeeds().stdout).unwrap();
    let parameters = info["parameters"].as_array().unwrap().iter().map(|parameter| parameter["name"].as_str().unwrap());
    assert_eq!(run.stdout.lines().collect::<BTreeSet<_>>(), parameters.collect());
    assert_eq!(run.stderr.matches("set pml_monitoring_enable to 1").count(), 1, "{}", run.stderr);
}

#[test]
fn handles_count_only_while_they_run() {
    passes("tools/performance", &[2]);
}

#[test]
fn the_counters_of_a_network_are_performance_variables() {
    job("tools/network", 2).mca("btl", "self,tcp").succeeds();
}
