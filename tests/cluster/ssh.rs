//! Starting jobs through ssh.

use crate::*;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

#[test]
fn three_hosts_of_two_ranks_pass_messages_and_run_collectives() {
    for program in ["point_to_point/sizes", "point_to_point/ordering", "collectives/movement", "collectives/reductions"]
    {
        on(THREE_HOSTS).arg(compile(program)).succeeds();
    }
}

#[test]
fn ranks_run_where_they_are_mapped() {
    let file = root().join("tests/hostfiles/untidy");
    let outcome = tool("mpiexec").arg("-f").arg(file).args(["-n", "4", "sh", "-c", WHERE]).succeeds();
    assert_eq!(sorted_lines(&outcome), ["0 node1", "1 node1", "2 node2", "3 node2"]);

    let script = format!("{WHERE} $KEEL_LOCAL_RANK $KEEL_LOCAL_SIZE $KEEL_SIZE");
    let outcome = on("node3:2,node2").args(["--map-by", "node", "sh", "-c", &script]).succeeds();
    assert_eq!(sorted_lines(&outcome), ["0 node3 0 2 3", "1 node2 0 1 3", "2 node3 1 2 3"]);

    let world = compile("launch/world");
    let outcome = on("node2").args(["-n", "1"]).arg(&world).args([":", "-H", "node1,node2", "-n", "2"]).arg(&world);
    assert_eq!(
        sorted_lines(&outcome.succeeds()),
        ["0 of 3 in program 0", "1 of 3 in program 1", "2 of 3 in program 1"]
    );
}

#[test]
fn daemons_start_each_other_in_a_tree() {
    let script = "echo $(uname -n) ${SSH_CLIENT%% *}";
    let run = on("node2,node3,node4,node5,node6,node7").mca("launch_fan_out", "2").args(["sh", "-c", script]);
    let parents =
        ["node2 10.0.0.1", "node3 10.0.0.2", "node4 10.0.0.2", "node5 10.0.0.1", "node6 10.0.0.5", "node7 10.0.0.5"];
    assert_eq!(sorted_lines(&run.succeeds()), parents);
    on("node2:2,node3,node4:2").mca("launch_fan_out", "1").arg(compile("launch/world")).succeeds();
}

#[test]
fn arguments_paths_and_environment_arrive_unchanged_and_on_no_command_line() {
    const AWKWARD: &str = "a b 'c' \"d\" $HOME `e` \\ *;";
    let folder = scratch();
    let place = folder.path().join(AWKWARD);
    Run::new("cp").arg("-RP").arg(prefix()).arg(&place).succeeds();
    let (agent, log) = (folder.path().join("agent"), folder.path().join("agent.log"));
    fs::write(&agent, "printf '%s\\n' \"$@\" >\"$0.log\"; exec ssh \"$@\"").unwrap();
    fs::write(
        place.join(AWKWARD),
        r#"printf '<%s>' "$(pwd)" "$0" "$@" "$INHERITED" "$GIVEN"; printf %s "$BYTES" | od -An -tx1"#,
    )
    .unwrap();

    let run = Run::new(place.join("bin/mpiexec")).with(|command| command.current_dir(&place));
    let run = run.env("INHERITED", format!("{AWKWARD}\n")).env("BYTES", OsStr::from_bytes(b"\xff\r\n"));
    let run = run.mca("plm_rsh_agent", &format!("sh {}", shlex::try_quote(agent.to_str().unwrap()).unwrap()));
    let outcome = run.args(["-H", "node2", "-x", &format!("GIVEN={AWKWARD}"), "sh", AWKWARD, "", AWKWARD]).succeeds();
    let expected = format!("<{}><{AWKWARD}><><{AWKWARD}><{AWKWARD}\n><{AWKWARD}> ff 0d 0a\n", place.display());
    assert_eq!(outcome.stdout, expected);
    let words = shlex::split(&fs::read_to_string(log).unwrap()).unwrap();
    assert_eq!(words, ["node2", place.join("bin/keel").to_str().unwrap(), "daemon"]);
}

#[test]
fn input_reaches_a_distant_rank_0_and_output_comes_whole() {
    let input: String = (0..400_000).map(|line| format!("{line}\r\n~.\0")).collect();
    let run = on("node2").mca("launch_fan_out", "1").args(["-n", "1", "cat", ":", "-H", "node1", "-n", "1", "cat"]);
    assert!(run.stdin(input.as_bytes()).succeeds().stdout == input);

    // More from each host than may be unacknowledged.
    let script = "line=$(printf %1000s | tr ' ' $KEEL_RANK); for _ in $(seq 2000); do echo $line; done";
    let outcome = on(THREE_HOSTS).mca("launch_fan_out", "1").args(["sh", "-c", script]).succeeds();
    let expected: Vec<_> = (0..6).flat_map(|rank| vec![rank.to_string().repeat(1000); 2000]).collect();
    assert!(sorted_lines(&outcome) == expected);
}

#[test]
fn what_a_shell_prints_as_it_starts_is_shown_once_and_does_no_harm() {
    let noisy = |noise| on("node2,node3").mca("launch_agent", &format!(r#"sh -c 'exec ssh "$0" "{noise};" "$@"'"#));
    let outcome = noisy("echo Welcome; printf back").args(["sh", "-c", WHERE]).succeeds();
    assert_eq!(sorted_lines(&outcome), ["0 node2", "1 node3"]);
    assert_eq!(outcome.stderr, "keel: a host's shell printed this as it started: Welcome / back\n");
    noisy("yes").arg("true").fails_with(&["cannot start the daemon on", "start-up files print without end"]);
}
