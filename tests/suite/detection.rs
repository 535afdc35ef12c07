//! mpiexec on one host, in a job that outlives its dead ranks.

use keel_tests::*;

const OUTLIVE: &str = "detection/outlive";

fn tolerant(ranks: usize) -> Run {
    tool("mpiexec").args(["--with-ft", "ulfm", "-n", &ranks.to_string()])
}

/// Three ranks, each of which is this script, with the program as `$0`.
fn wrapped(script: &str, btl: &str) -> Run {
    tolerant(3).mca("btl", btl).args(["sh", "-c", script]).arg(compile(OUTLIVE))
}

#[track_caller]
fn outlives_rank_1(run: Run, obituary: &str) {
    let outcome = run.succeeds();
    assert_eq!(outcome.stdout.matches("left 5\n").count(), 2, "{outcome}");
    let said: Vec<_> = outcome.stderr.lines().filter(|line| line.starts_with("mpiexec: ")).collect();
    assert!(said.len() == 1 && said[0].starts_with(&format!("mpiexec: rank 1 {obituary}")), "{outcome}");
}

#[test]
fn a_death_is_survived_and_told_once() {
    for btl in ["self,shm", "self,tcp"] {
        for (way, obituary) in
            [("kill", "was killed by signal 9"), ("fork", "was killed by signal 9"), ("exit", "exited with status 3")]
        {
            outlives_rank_1(tolerant(3).mca("btl", btl).arg(compile(OUTLIVE)).args([way, "1"]), obituary);
        }
    }
}

#[test]
fn so_is_one_before_mpi_init() {
    for btl in ["self,shm", "self,tcp"] {
        for (end, obituary) in [("kill -9 $$", "was killed"), ("exit 0", "exited without calling MPI_Init")] {
            outlives_rank_1(wrapped(&format!(r#"[ $KEEL_RANK != 1 ] || {end}; exec "$0" kill 1"#), btl), obituary);
        }
    }
}

#[test]
fn so_is_one_behind_a_wrapper() {
    outlives_rank_1(wrapped(r#""$0" exit 1; exit $?"#, "self,shm"), "exited with status 3");
    for way in ["exit", "fork"] {
        let lingering = format!(r#""$0" {way} 1 || sleep 1000"#);
        outlives_rank_1(wrapped(&lingering, "self,tcp"), "exited without calling MPI_Finalize");
    }
}

#[test]
fn a_dead_rank_cannot_come_back() {
    let outcome = wrapped(r#""$0" exit 1 || "$0" exit 1"#, "self,shm").succeeds();
    assert_eq!(outcome.stdout.matches("left 5\n").count(), 2, "{outcome}");
    assert!(outcome.stderr.contains("rank 1 has been declared dead, and cannot come back"), "{outcome}");
}

#[test]
fn the_status_is_that_of_the_survivors() {
    let fails =
        |args: &[&str], phrase| tolerant(3).arg(compile(OUTLIVE)).args(args).fails_with(&[phrase]).status.code();
    assert_eq!(fails(&["fail later", "1"], "rank 0 exited with status 5"), Some(5));
    assert_eq!(fails(&["exit", "0", "1", "2"], "no rank has survived"), Some(3));
    assert_eq!(fails(&["abort", "1"], "mpiexec: "), Some(7));
    let no_mpi_job = tolerant(2).args(["sh", "-c", "exit $((KEEL_RANK * 4))"]);
    assert_eq!(no_mpi_job.fails_with(&["rank 1 exited with status 4"]).status.code(), Some(4));
    assert_eq!(tolerant(2).arg("true").succeeds().stderr, "");
}

#[test]
fn mpiexec_and_its_ranks_must_agree_on_fault_tolerance() {
    let run = |outer, inner| {
        let inner = format!("KEEL_MCA_mpi_ft_enable={inner}");
        let run = tool("mpiexec").args(["-n", "2"]).args(outer).args(["env", "-u", "KEEL_JOB_MCA", &inner]);
        run.arg(compile(OUTLIVE)).arg("kill").fails_with(&["give it to mpiexec, for all ranks"]);
    };
    run(&[][..], 1);
    run(&["--with-ft", "ulfm"], 0);
}

#[test]
fn a_parameter_without_effect_is_remarked_on_once() {
    let run = tolerant(3).mca("mpi_ft_detector_thread", "true").mca("mpi_ft_detector_timeout", "0.5");
    let outcome = run.arg(compile(OUTLIVE)).arg("kill").succeeds();
    let mut remarks: Vec<_> =
        outcome.stderr.lines().filter_map(|line| line.split_once(" has no effect under")).collect();
    remarks.sort_unstable();
    let names: Vec<_> = remarks.iter().map(|remark| remark.0).collect();
    assert_eq!(names, ["keel: mpi_ft_detector_thread", "keel: mpi_ft_detector_timeout"], "{outcome}");
}

#[test]
fn heartbeats_that_could_never_come_in_time_are_refused() {
    let run = tolerant(1).mca("mpi_ft_detector_period", "2").mca("mpi_ft_detector_timeout", "3");
    run.arg("true").fails_with(&["at least twice mpi_ft_detector_period"]);
    tolerant(1).mca("mpi_ft_detector_period", "0").arg("true").fails_with(&["0.001 s or more"]);
}
