//! Which CPUs ranks get. Each test mounts a topology of its own, so that no other job can hold its cores.

use super::*;
use rustix::thread::{CpuSet, sched_getaffinity};

/// Keeps two CPUs, `$a` and `$b`, as two cores of one socket. `masks` runs a job whose ranks print their masks.
const TWO_CORES: &str = r#"set -e
    cpus=/sys/devices/system/cpu; mount -t tmpfs tmpfs $cpus
    for cpu in $a $b; do
        mkdir -p $cpus/cpu$cpu/topology $cpus/cpu$cpu/node0
        echo $cpu > $cpus/cpu$cpu/topology/thread_siblings_list
        echo $a,$b > $cpus/cpu$cpu/topology/core_siblings_list
    done
    taskset -pc $a,$b $$ > /dev/null
    show='echo $KEEL_RANK $(grep Cpus_allowed_list /proc/self/status)'
    masks() { "$0" "$@" sh -c "$show" | sort | cut -d' ' -f3 | xargs; }
"#;

/// Runs a script on those cores. It must print these lines, in which `ab` stands for the mask of both.
#[track_caller]
fn prints(text: &str, expected: &[&str]) {
    assert!(std::thread::available_parallelism().unwrap().get() >= 2, "the tests of binding need two CPUs");
    let allowed = sched_getaffinity(None).unwrap();
    let cpus: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).take(2).collect();
    let [a, b] = [cpus[0], cpus[1]].map(|cpu| cpu.to_string());
    let run = Run::new("unshare").args([
        "--user",
        "--map-root-user",
        "--mount",
        "--cgroup",
        "sh",
        "-c",
        &[TWO_CORES, text].concat(),
    ]);
    let run = run.arg(prefix().join("bin/mpiexec")).with(|it| it.env_remove("OMP_NUM_THREADS"));
    let outcome = run.env("a", &a).env("b", &b).succeeds();
    let letters =
        |mask: &str| -> String { mask.split([',', '-']).map(|cpu| if cpu == a { 'a' } else { 'b' }).collect() };
    let lines = outcome.stdout.lines().map(|line| line.split(' ').map(letters).collect::<Vec<_>>().join(" "));
    assert_eq!(lines.collect::<Vec<_>>(), expected, "{outcome}");
}

#[test]
fn by_default_only_a_job_that_fits_is_bound() {
    prints("masks -n 2; masks -n 3; masks -n 1; masks -n 2 -x OMP_NUM_THREADS=2", &["a b", "ab ab ab", "ab", "ab ab"]);
}

#[test]
fn an_explicit_binding_wraps_round() {
    let text = "for unit in none core hwthread socket numa; do masks -n 3 --bind-to $unit; done";
    prints(text, &["ab ab ab", "a b a", "a b a", "ab ab ab", "ab ab ab"]);
}

#[test]
fn the_threads_of_a_core_are_one_unit() {
    let text = "echo $a,$b | tee $cpus/cpu*/topology/thread_siblings_list > /dev/null
        masks -n 2; masks -n 2 --bind-to core; masks -n 2 --bind-to hwthread";
    prints(text, &["ab ab", "ab ab", "a b"]);
}

#[test]
fn ranks_stay_inside_the_affinity_mask() {
    prints("taskset -pc $b $$ > /dev/null; masks -n 2; masks -n 2 --bind-to core", &["b b", "b b"]);
}

#[test]
fn a_job_keeps_off_the_cores_of_one_in_another_network_namespace_until_that_is_killed() {
    let text = r#"mkfifo $cpus/ready
        unshare --net "$0" -n 1 --bind-to core sh -c 'echo $PPID; exec sleep 1000' > $cpus/ready &
        read daemon < $cpus/ready
        masks -n 1 --bind-to core; masks -n 2
        kill -9 $!; while grep -qs '^State:.[^Z]' /proc/$daemon/status; do sleep 0.01; done
        masks -n 2"#;
    prints(text, &["b", "ab ab", "a b"]);
}

#[test]
fn a_job_beyond_its_cgroups_quota_is_not_bound() {
    let text = "mount -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir cpu
        echo cpu > cgroup.controllers; echo 100000 > cpu/cpu.cfs_period_us
        for quota in 100000 200000; do
            echo $quota 100000 > cpu.max; echo $quota > cpu/cpu.cfs_quota_us; masks -n 2
        done";
    prints(text, &["ab ab", "a b"]);
}
