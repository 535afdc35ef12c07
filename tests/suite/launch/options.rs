//! The command line.

use super::*;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

#[test]
fn programs_share_one_world_in_order() {
    let world = compile("launch/world");
    let outcome = tool("mpirun").args(["-np", "1"]).arg(&world).args([":", "--n=2"]).arg(&world).succeeds();
    assert_eq!(sorted_lines(&outcome), ["0 of 3 in program 0", "1 of 3 in program 1", "2 of 3 in program 1"]);
}

#[test]
fn any_program_runs_and_its_arguments_arrive_unchanged() {
    let words = ["-n", "a  b", "", "'$HOME\"", "*"];
    let flags = ["--oversubscribe", "-allow-run-as-root"];
    let outcome = Run::job("printf".as_ref(), 1).options(flags).arg("<%s>").args(words).succeeds();
    assert_eq!(outcome.stdout, words.map(|word| format!("<{word}>")).concat());
    assert_eq!(sorted_lines(&script(2, "echo $KEEL_RANK/$KEEL_SIZE").succeeds()), ["0/2", "1/2"]);
}

#[test]
fn variables_before_the_first_program_hold_for_all_and_later_ones_for_theirs() {
    let show = ["-n", "1", "sh", "-c", r#"echo "$KEEL_RANK $A $B""#];
    let first = tool("mpiexec").env("B", "here").args(["-x", "A=x=1 y", "-x", "B"]).args(show);
    let outcome = first.args([":", "-x", "B=own"]).args(show).arg(":").args(show).succeeds();
    assert_eq!(sorted_lines(&outcome), ["0 x=1 y here", "1 x=1 y own", "2 x=1 y here"]);
}

#[test]
fn a_relative_program_is_found_from_where_mpiexec_runs_or_else_in_the_ranks_directory() {
    let top = scratch();
    let inner = top.path().canonicalize().unwrap().join("work here");
    fs::create_dir(&inner).unwrap();
    symlink("/bin/sh", top.path().join("outer")).unwrap();
    symlink("/bin/sh", inner.join("inner")).unwrap();
    for program in ["./outer", "./inner", "inner"] {
        let run = Run::job(program.as_ref(), 1).options(["--wdir", "work here"]).args(["-c", "pwd -P"]);
        assert_eq!(sorted_lines(&run.with(|it| it.current_dir(&top)).succeeds()), [inner.to_str().unwrap()]);
    }
}

#[test]
fn a_program_that_cannot_start_is_reported_once_with_a_shells_status() {
    let directory = scratch();
    for (name, mode) in [("plain", 0o644), ("orphaned", 0o755)] {
        fs::write(directory.path().join(name), "#!/no/such/interpreter\n").unwrap();
        fs::set_permissions(directory.path().join(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    for (name, cure, status) in
        [("absent", "check its path", 127), ("plain", "executable file", 126), ("orphaned", "#! line", 126)]
    {
        let outcome = Run::job(&directory.path().join(name), 3).fails_with(&["cannot start", cure]);
        assert_eq!(outcome.status.code(), Some(status), "{outcome}");
    }
}

#[test]
fn a_bad_command_line_names_the_cause_and_starts_nothing() {
    for (line, message) in [
        ("-n 2", "no program to run"),
        ("-n 1 echo :", "no program to run"),
        ("-n", "-n must be followed by N"),
        ("-n 0 echo", "from 1 to"),
        ("-n 99999999999 echo", "from 1 to"),
        ("--tagoutput echo", "did you mean --tag-output?"),
        ("-genv A 1 echo", "no option -genv in Keel; write -x NAME=VALUE"),
        ("--report-bindings echo", "Cpus_allowed_list"),
        ("--tag-output=no echo", "takes no value"),
        ("--bind-to core:4 echo", "write -x OMP_NUM_THREADS=4 instead"),
        ("--bind-to numa:2:overload-allowed echo", "leave out the number"),
        ("--bind-to cor echo", "give none, hwthread, core"),
        ("--timeout -1 echo", "number of seconds"),
        ("-x KEEL_NOT_SET echo", "not set"),
        ("--wdir /no/such/place echo", "there is no directory /no/such/place"),
        ("-n 1 echo : echo", "give each its own -n"),
        ("-n 4 --mca btl shmm echo", "did you mean"),
    ] {
        assert_eq!(tool("mpiexec").args(line.split(' ')).fails_with(&[message]).stdout, "", "{line}");
    }
}

#[test]
fn the_manual_has_every_option_that_help_lists() {
    let manual = fs::read_to_string(root().join("docs/mpiexec.md")).unwrap();
    let help = tool("mpiexec").arg("--help").succeeds().stdout;
    let options: Vec<_> =
        help.split([' ', ',', '\n']).filter(|word| word.starts_with('-') && !word.ends_with('`')).collect();
    assert!(options.contains(&"--bind-to"), "{help}");
    for option in options {
        assert!(manual.contains(&format!("`{option}")), "docs/mpiexec.md lacks {option}");
    }
    assert!(tool("mpiexec").arg("-version").succeeds().stdout.starts_with("mpiexec (Keel) "));
}
