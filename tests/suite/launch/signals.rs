//! Signals, terminals, and what is left after a kill.

use super::*;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::fs::File;
use std::io::Write;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::ptr::{null, null_mut};

fn started(run: Run, processes: usize) -> (Running, Vec<i32>) {
    let mut running = run.spawn();
    let pids = pids_in(&running.wait_for_output(|output| pids_in(output).len() == processes));
    (running, pids)
}

fn await_signal(running: &mut Running, signal: Signal, ranks: usize) {
    running.wait_for_output(|output| output.matches(&format!("got {}\n", signal.as_raw())).count() == ranks);
}

#[test]
fn the_same_signal_reaches_ranks_behind_wrappers() {
    for text in
        [r#"exec "$@""#, r#"trap : HUP INT QUIT TERM; "$@"; true"#, r#"trap : HUP INT QUIT TERM; setsid "$@"; true"#]
    {
        for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT] {
            let run = script(2, text).arg(compile("launch/wait")).arg("quit");
            // Whatever started the tests may have had these ignored.
            let (mut running, _) = started(run.with(|it| heeding(it, signal)), 2);
            running.signal(signal);
            await_signal(&mut running, signal, 2);
            let status = running.finish().status;
            match signal {
                Signal::INT => assert_eq!(status.signal(), Some(libc::SIGINT)),
                _ => assert_eq!(status.code(), Some(128 + signal.as_raw())),
            }
        }
    }
}

fn heeding(command: &mut std::process::Command, signal: Signal) -> &mut std::process::Command {
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, move || {
            libc::signal(signal.as_raw(), libc::SIG_DFL);
            Ok(())
        })
    }
}

#[test]
fn user_signals_leave_the_job_running_and_a_second_fatal_one_kills_it() {
    let (mut running, pids) = started(job("launch/wait", 2), 2);
    for signal in [Signal::USR1, Signal::USR2, Signal::TERM] {
        running.signal(signal);
        await_signal(&mut running, signal, 2);
    }
    running.signal(Signal::TERM);
    assert_eq!(running.finish().status.code(), Some(143));
    await_states(&pids, "Z");
}

#[test]
fn a_signal_that_nohup_ignores_stays_ignored() {
    let run = around_mpiexec(r#"trap '' HUP; exec "$0" -n 1 "$1" quit"#).arg(compile("launch/wait"));
    let (running, _) = started(run, 1);
    running.signal(Signal::HUP);
    running.signal(Signal::TERM);
    assert_eq!(running.finish().status.code(), Some(143));
}

/// Two ranks, each a wrapper with a helper and an MPI program. Returns the daemon too.
fn wrapped_job(helper: &str) -> (Running, Vec<i32>, Pid) {
    let text = format!(r#"echo daemon $PPID; echo pid $$; {helper} & echo pid $!; "$1"; true"#);
    let (mut running, pids) = started(script(2, &text).arg(compile("launch/wait")), 6);
    let output = running.wait_for_output(|_| true);
    let daemon = output.lines().find_map(|line| Pid::from_raw(line.strip_prefix("daemon ")?.parse().ok()?));
    (running, pids, daemon.unwrap())
}

#[test]
fn nothing_is_left_when_mpiexecs_process_group_is_killed() {
    let (running, pids, daemon) = wrapped_job("setsid sleep 1000");
    kill_process_group(Pid::from_child(&running.child), Signal::KILL).unwrap();
    await_states(&[&pids[..], &[daemon.as_raw_pid()]].concat(), "Z");
}

#[test]
fn nothing_is_left_when_the_daemon_is_killed() {
    let (running, pids, daemon) = wrapped_job("sleep 1000");
    kill_process(daemon, Signal::KILL).unwrap();
    let outcome = running.finish();
    assert!(!outcome.status.success() && outcome.stderr.contains("the node daemon has died"), "{outcome}");
    await_states(&pids, "Z");
}

#[test]
fn no_rank_or_wrapper_is_left_when_both_are_killed_at_once() {
    let (running, pids, daemon) = wrapped_job("true");
    running.signal(Signal::STOP);
    await_states(&[running.child.id() as i32], "T");
    kill_process(daemon, Signal::KILL).unwrap();
    running.signal(Signal::KILL);
    await_states(&pids, "Z");
}

/// The keyboard of a new terminal, and the terminal.
fn terminal() -> (File, OwnedFd) {
    let (mut keyboard, mut terminal) = (0, 0);
    // SAFETY: the call fills in two new descriptors, and needs none of the optional arguments.
    let ends = unsafe {
        assert_eq!(libc::openpty(&mut keyboard, &mut terminal, null_mut(), null(), null()), 0);
        [keyboard, terminal].map(|descriptor| OwnedFd::from_raw_fd(descriptor))
    };
    // The copies are close-on-exec.
    let [keyboard, terminal] = ends.map(|end| end.try_clone().unwrap());
    (keyboard.into(), terminal)
}

#[test]
fn a_job_obeys_a_shells_job_control() {
    const SHELL: &str = r#"set -m
        "$0" -n 2 sh -c 'echo pid $$; while read line; do echo "rank read $line"; done; exec sleep 1000' &
        read line; echo "shell read $line"; fg >/dev/null
        echo stopped; read line; fg >/dev/null"#;
    let (mut keyboard, terminal) = terminal();
    let shell = Run::new("setsid").args(["--wait", "--ctty", "sh", "-c", SHELL]).arg(prefix().join("bin/mpiexec"));
    let (mut running, ranks) = started(shell.with(|it| heeding(it.stdin(terminal), Signal::INT)), 2);
    let mut press = |keys: &str, reaction: &str| {
        keyboard.write_all(keys.as_bytes()).unwrap();
        running.wait_for_output(|output| output.contains(reaction));
    };
    press("one\n", "shell read one");
    press("two\n", "rank read two");
    press("\x1a", "stopped");
    await_states(&ranks, "T");
    press("\nthree\n", "rank read three");
    await_states(&ranks, "RS");
    press("\x03", "");
    let outcome = running.finish();
    assert!(outcome.stderr.contains("ended by signal 2"), "{outcome}");
    await_states(&ranks, "Z");
}
