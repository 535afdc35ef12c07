//! Who becomes a rank: through wrappers and namespaces, and in the programs that ranks start.

use super::*;

const TWO_RANKS: [&str; 2] = ["0 of 2 in program 0", "1 of 2 in program 0"];
const ALONE: &str = "0 of 1 in program 0";
/// As Python's `subprocess` does.
const CLOSE_DESCRIPTORS: &str = r#"for fd in $(ls /proc/$$/fd); do [ $fd -lt 3 ] || eval "exec $fd>&-"; done"#;

fn world() -> std::path::PathBuf {
    compile("launch/world")
}

/// Bash, because `sh` may know no descriptor above 9.
fn wrapped(ranks: usize, text: &str) -> Run {
    Run::job("bash".as_ref(), ranks).args(["-c", text, "bash"]).arg(world())
}

#[test]
fn a_plain_run_is_a_singleton_even_in_an_allocation() {
    let allocation = [("SLURM_JOB_ID", "7"), ("SLURM_NTASKS", "4"), ("SLURM_PROCID", "0")];
    assert_eq!(sorted_lines(&Run::new(world()).succeeds()), [ALONE]);
    assert_eq!(sorted_lines(&Run::new(world()).with(|it| it.envs(allocation)).succeeds()), [ALONE]);
}

#[test]
fn a_task_of_an_unjoinable_launcher_names_the_cure_but_keels_own_job_runs_there() {
    let step = [("SLURM_STEP_ID", "0"), ("SLURM_STEP_NUM_TASKS", "4")];
    Run::new(world()).with(|it| it.envs(step)).fails_with(&["SLURM_STEP_NUM_TASKS=4", "mpiexec -n N"]);
    assert_eq!(sorted_lines(&job("launch/world", 2).with(|it| it.envs(step)).succeeds()), TWO_RANKS);
}

#[test]
fn ranks_join_from_behind_wrappers() {
    for text in [r#""$1"; true"#, &format!(r#"{CLOSE_DESCRIPTORS}; "$1""#), r#"setsid --wait "$1"; true"#] {
        assert_eq!(sorted_lines(&wrapped(2, text).succeeds()), TWO_RANKS, "{text}");
    }
}

#[test]
fn a_file_that_took_the_inherited_descriptors_number_is_left_alone() {
    let reopen = r#"IFS=: read _ _ fd _ <<< "$KEEL_JOB"; eval "exec $fd>&1"; "$1""#;
    assert_eq!(sorted_lines(&wrapped(2, reopen).succeeds()), TWO_RANKS);
}

#[test]
fn ranks_join_from_namespaces_of_their_own() {
    for kinds in ["", "--net", "--pid --fork", "--net --pid --fork --mount-proc --ipc"] {
        let text = format!(r#"unshare --user --map-root-user {kinds} "$1""#);
        assert_eq!(sorted_lines(&wrapped(2, &text).succeeds()), TWO_RANKS, "{text}");
    }
    let cut_off = format!(r#"{CLOSE_DESCRIPTORS}; unshare --user --map-root-user --net "$1""#);
    wrapped(1, &cut_off).fails_with(&["cannot reach mpiexec", "Keep that descriptor open"]);
}

#[test]
fn a_process_without_the_secret_is_not_seated_and_does_no_harm() {
    let outcome = wrapped(2, r#"! KEEL_JOB=${KEEL_JOB%:*}:0 "$1" && "$1""#).succeeds();
    assert_eq!(sorted_lines(&outcome), TWO_RANKS);
    assert_eq!(outcome.stderr.matches("mpiexec gave no answer").count(), 2, "{outcome}");
    Run::new(world()).env("KEEL_JOB", "0:1").fails_with(&["this version of Keel's mpiexec"]);
}

#[test]
fn a_program_that_a_rank_starts_is_a_singleton() {
    let outcome = job("launch/world", 2).arg(r#""$WORLD""#).env("WORLD", world()).succeeds();
    assert_eq!(sorted_lines(&outcome), [ALONE, TWO_RANKS[0], TWO_RANKS[1]]);
}

#[test]
fn a_rank_can_start_another_mpiexec() {
    let outer = job("launch/world", 1).arg(r#""$MPIEXEC" -n 2 "$WORLD""#);
    let outcome = outer.env("MPIEXEC", prefix().join("bin/mpiexec")).env("WORLD", world()).succeeds();
    assert_eq!(sorted_lines(&outcome), [ALONE, TWO_RANKS[0], TWO_RANKS[1]]);
}

#[test]
fn programs_that_a_wrapper_runs_in_turn_each_get_a_world() {
    let outcome = wrapped(2, r#""$1" && "$1" && "$1""#).succeeds();
    assert_eq!(sorted_lines(&outcome), TWO_RANKS.map(|line| [line; 3]).concat());
}

#[test]
fn a_program_that_only_some_ranks_run_ends_the_job() {
    wrapped(2, r#"[ $KEEL_RANK = 1 ] || "$1""#).fails_with(&["rank 1 exited without calling MPI_Init"]);
    wrapped(2, r#""$1"; [ $KEEL_RANK = 1 ] || "$1""#).fails_with(&["rank 1 exited without calling MPI_Init"]);
}

#[test]
fn two_programs_at_once_in_one_rank_end_the_job() {
    let outcome = script(1, r#""$1" quit & "$1" quit; wait"#).arg(compile("launch/wait")).fails_with(&[]);
    assert!(outcome.stderr.contains("mpiexec: rank 0 started two MPI programs at once"), "{outcome}");
}

#[test]
fn hundreds_of_ranks_run_under_the_usual_limit_on_descriptors() {
    let limited = |ranks| around_mpiexec(r#"ulimit -n 1024; exec "$0" -n "$@""#).arg(ranks).arg(world());
    assert_eq!(limited("300").succeeds().stdout.lines().count(), 300);
    limited("400").fails_with(&["400 ranks", "ulimit -Hn"]);
    let outcome = around_mpiexec(r#"ulimit -Sn 64; exec "$0" -n 40 sh -c 'ulimit -Sn'"#).succeeds();
    assert_eq!(sorted_lines(&outcome), ["64"; 40]);
}
