//! Keel's mpiexec inside a Slurm allocation.

use crate::*;

/// mpiexec in an allocation of three hosts with two tasks each.
fn allocated() -> Run {
    Run::new("salloc").args(["--quiet", "--nodes=3", "--ntasks-per-node=2"]).arg(mpiexec_path())
}

#[test]
fn the_allocation_gives_hosts_and_slots_and_srun_starts_the_daemons() {
    let script = format!("{WHERE} ${{SLURMD_NODENAME-none}} ${{SSH_CLIENT-}} \"$1\" \"$GIVEN\"");
    let run = allocated().env("GIVEN", "c \"d\"").env("SLURM_LABELIO", "1").args(["sh", "-c", &script, "sh", "a 'b'"]);
    let places = ["0 node1 none", "1 node1 none", "2 node2 node2", "3 node2 node2", "4 node3 node3", "5 node3 node3"];
    assert_eq!(sorted_lines(&run.succeeds()), places.map(|place| format!("{place} a 'b' c \"d\"")));
}

#[test]
fn steps_start_steps_and_carry_every_byte() {
    allocated().mca("launch_fan_out", "1").arg(compile("collectives/movement")).succeeds();
    let input: String = (0..300_000_u32).map(|at| char::from(at as u8)).collect();
    assert!(allocated().args(["-H", "node3", "cat"]).stdin(input.as_bytes()).succeeds().stdout == input);
}

#[test]
fn a_failure_ends_the_job_with_its_cause() {
    let run = allocated().args(["-N", "1"]).arg(compile("launch/fail")).args(["signal", "11"]);
    assert_eq!(run.fails_with(&["rank 1 was killed by signal 11"]).status.code(), Some(139));
    allocated()
        .args(["-H", "node9", "true"])
        .fails_with(&["cannot start the daemon on node9", "Unable to create step"]);
}
