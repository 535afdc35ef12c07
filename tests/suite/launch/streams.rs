//! Standard input, output and error.

use super::*;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Stdio;

#[test]
fn megabytes_of_any_bytes_reach_rank_0_alone_and_come_back_unchanged() {
    let bytes: Vec<_> = (0..5_000_001_u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let directory = scratch();
    let copy = directory.path().join("copy");
    Run::job("cat".as_ref(), 3).stdin(&bytes).with(|it| it.stdout(File::create(&copy).unwrap())).succeeds();
    assert!(fs::read(copy).unwrap() == bytes);
}

#[test]
fn endless_input_that_nobody_reads_does_not_keep_the_job() {
    let outcome = job("launch/world", 2).with(|it| it.stdin(File::open("/dev/zero").unwrap())).succeeds();
    assert_eq!(outcome.stdout.lines().count(), 2);
}

#[test]
fn a_prompt_shows_before_its_answer() {
    let mut running =
        script(1, r#"printf 'name? '; read name; echo "hello $name""#).with(|it| it.stdin(Stdio::piped())).spawn();
    running.wait_for_output(|output| output == "name? ");
    running.child.stdin.take().unwrap().write_all(b"you\n").unwrap();
    assert_eq!(running.finish().stdout, "name? hello you\n");
}

#[test]
fn lines_stay_whole_and_in_each_ranks_order() {
    let outcome = job("launch/lines", 4).succeeds();
    let expected: Vec<_> = (0..500).map(|at| if at % 100 == 0 { 200_000 } else { at }).collect();
    for letter in ['a', 'b', 'c', 'd'] {
        let lines = outcome.stdout.lines().filter(|line| line.starts_with(letter));
        assert_eq!(lines.map(|line| line.matches(letter).count()).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn tags_give_the_rank_and_the_stream_of_each_line() {
    let outcome = script(2, "echo one; printf two; echo bad >&2").options(["--tag-output"]).succeeds();
    let expected = ["[1,0]<stdout>: one", "[1,0]<stdout>: two", "[1,1]<stdout>: one", "[1,1]<stdout>: two"];
    assert_eq!(sorted_lines(&outcome), expected);
    assert_eq!(outcome.stderr.matches("]<stderr>: bad\n").count(), 2, "{outcome}");
}

#[test]
fn a_slow_reader_holds_the_ranks_back_and_loses_nothing() {
    const BYTES: u64 = 64 << 20;
    let run = script(1, &format!("echo pid $$; exec head -c {BYTES} /dev/zero"));
    let mut running = run.with(|it| it.stdout(Stdio::piped())).spawn();
    let mut output = std::io::BufReader::new(running.child.stdout.take().unwrap());
    let mut line = String::new();
    std::io::BufRead::read_line(&mut output, &mut line).unwrap();
    // Time in which a launcher without a bound would swallow it all, and the rank would end.
    std::thread::sleep(Duration::from_millis(500));
    await_states(&pids_in(&line), "S");
    assert_eq!(output.read_to_end(&mut Vec::new()).unwrap() as u64, BYTES);
    assert!(running.finish().status.success());
}

#[test]
fn a_reader_that_never_reads_does_not_defeat_the_timeout() {
    let run = Run::job("yes".as_ref(), 2).options(["--timeout", "0.2"]).with(|it| it.stdout(Stdio::piped()));
    assert_eq!(run.fails_with(&["--timeout"]).status.code(), Some(110));
}

#[test]
fn a_closed_reader_ends_the_job_quietly_and_a_full_disk_loudly() {
    let mut running = Run::job("yes".as_ref(), 2).with(|it| it.stdout(Stdio::piped())).spawn();
    running.child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let outcome = running.finish();
    assert_eq!((outcome.status.code(), &*outcome.stderr), (Some(128 + libc::SIGPIPE), ""));
    let full = File::options().write(true).open("/dev/full").unwrap();
    script(2, "echo result").with(|it| it.stdout(full)).fails_with(&["cannot write the output"]);
}
