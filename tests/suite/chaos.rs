//! Jobs that lose random ranks at random moments; `programs/chaos/storm.c` checks their results.
//!
//! By itself this runs a few seeds on one host. `cargo xtask chaos` names a setting and seeds in `KEEL_TEST_CHAOS`.

use keel_tests::*;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::panic::catch_unwind;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// The first hosts of the test bed are never harmed. Each run has one of the later ones to lose.
const FIRST_LOST_HOST: u64 = 3;

#[test]
fn survivors_agree_on_right_results() {
    let Ok(order) = env::var("KEEL_TEST_CHAOS") else {
        run_all("shm", 0..60);
        run_all("tcp", 0..15);
        if has_tool("ofi") {
            run_all("ofi", 0..4);
        }
        return;
    };
    let [setting, first, end] = order.split(' ').collect::<Vec<_>>()[..] else {
        panic!("not SETTING FIRST END: {order}")
    };
    run_all(setting, first.parse().unwrap()..end.parse().unwrap());
}

fn run_all(setting: &str, seeds: Range<u64>) {
    let (mut deaths, mut failed) = (0, Vec::new());
    for (seed, lost_host) in seeds.clone().zip(FIRST_LOST_HOST..) {
        match catch_unwind(|| run(setting, seed, &format!("node{lost_host}"))) {
            Ok(count) => deaths += count,
            Err(_) => {
                eprintln!("Repeat that with: cargo xtask chaos {setting} --seed {seed} --runs 1");
                failed.push(seed);
            }
        }
    }
    assert!(failed.is_empty(), "chaos on {setting} has failed with the seeds {failed:?}");
    eprintln!("{setting}: {} runs with {deaths} deaths, all right", seeds.count());
}

/// Returns how many ranks died.
fn run(setting: &str, seed: u64, lost_host: &str) -> usize {
    let folder = scratch();
    let is_monitored = seed % 5 == 1;
    let threads = if seed % 4 == 3 { "3" } else { "1" };
    let mut ranks = 2 + seed as usize % 7;
    if setting.ends_with("-host") || setting == "srun" {
        ranks = 6;
    } else if setting == "shm" && seed % 11 == 10 {
        // More than fit under one node of an agreement's tree.
        ranks += 9;
    }
    let storm = compile("chaos/storm");
    let mut job = Run::job(&storm, ranks).arg(seed.to_string()).arg(threads).mca("mpi_ft_enable", "true");
    if is_monitored {
        job = job.mca("pml_monitoring_enable", "2").mca("pml_monitoring_enable_output", "3");
        job = job.mca("pml_monitoring_filename", folder.path().join("traffic").to_str().unwrap());
    }
    let (outcome, lost) = match setting {
        "kill-host" | "cut-host" => (lose_host(job, setting, lost_host, seed, folder.path()), 4..ranks),
        "srun" => (job.mca("mpi_ft_detector_thread", ["false", "true"][seed as usize % 2]).output(), 0..0),
        transport => (job.mca("btl", &format!("self,{transport}")).output(), 0..0),
    };

    let survivors = said("survived", &outcome.stdout);
    assert_eq!(survivors.values().collect::<BTreeSet<_>>().len(), 1, "no one result from {outcome}");
    let doomed = said("doomed", &outcome.stdout);
    for rank in 0..ranks {
        let has_survived = survivors.contains_key(&rank);
        let is_excused = if lost.contains(&rank) { !has_survived } else { has_survived || doomed.contains_key(&rank) };
        assert!(is_excused, "rank {rank} is amiss in {outcome}");
        let profile = folder.path().join(format!("traffic.{rank}.prof"));
        assert!(!(is_monitored && has_survived) || profile.exists(), "rank {rank} wrote no profile in {outcome}");
    }
    // srun has words and a status of its own for a task that was killed.
    let is_expected = |line: &str| match setting {
        "srun" => line.starts_with("srun: ") && (line.ends_with("Killed") || !line.contains("error")),
        _ if line.contains(&format!("lost host {lost_host}")) || line == "  it takes with it ranks 4-5" => true,
        _ => doomed.keys().any(|rank| line.starts_with(&format!("mpiexec: rank {rank} was killed by signal 9"))),
    };
    assert!(outcome.stderr.lines().all(is_expected) && (outcome.status.success() || setting == "srun"), "{outcome}");
    ranks - survivors.len()
}

fn lose_host(job: Run, command: &str, host: &str, seed: u64, folder: &Path) -> Outcome {
    let complaints = folder.join("complaints");
    let job = job.options(["--host", &format!("node1:2,node2:2,{host}:2")]).arg("4").arg(&complaints);
    let mut running = job.mca("mpi_ft_detector_period", "0.2").mca("mpi_ft_detector_timeout", "2").spawn();
    let is_up = |output: &str, rank| ["started", "doomed"].iter().any(|word| said(word, output).contains_key(&rank));
    let pids = said("started", &running.wait_for_output(|output| (0..6).all(|rank| is_up(output, rank))));
    thread::sleep(Duration::from_millis(seed * 7 % 30));
    Run::new(command).arg(host).succeeds();
    let outcome = running.finish();
    let deadline = Instant::now() + Duration::from_secs(60);
    let lives = |pid: &String| fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|it| it.ends_with("storm"));
    while pids.values().any(lives) {
        assert!(Instant::now() < deadline, "the lost side has not ended itself after {outcome}");
        thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(fs::read_to_string(complaints).unwrap(), "", "{outcome}");
    outcome
}

/// The ranks that have printed `WORD RANK REST`, each with its rest.
fn said(word: &str, output: &str) -> BTreeMap<usize, String> {
    let lines = output.lines().filter_map(|line| line.strip_prefix(word)?.strip_prefix(' '));
    let split = lines.map(|line| line.split_once(' ').unwrap_or((line, "")));
    split.filter_map(|(rank, rest)| Some((rank.parse().ok()?, rest.to_owned()))).collect()
}
