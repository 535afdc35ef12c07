//! Parameters on their way from the user to the ranks, and `keel info`.

use keel_tests::{Run, compile, job, root, scratch, tool};
use serde_json::Value;
use std::collections::HashSet;
use std::fs;

const LEVEL: &str = "tooling/level";

fn info(command: Run) -> Value {
    serde_json::from_str(&command.arg("--json").succeeds().stdout).unwrap()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap()
}

#[test]
fn each_source_reaches_the_ranks_and_beats_the_weaker_ones() {
    let config = scratch();
    fs::create_dir(config.path().join("keel")).unwrap();
    fs::write(config.path().join("keel/mca-params.conf"), "\u{feff}MPI_Thread_Level = 1\r\n").unwrap();
    let file = || job(LEVEL, 2).env("XDG_CONFIG_HOME", config.path());
    let inherited = || file().env("OMPI_MCA_mpi_thread_level", "2");
    let own = || inherited().env("KEEL_MCA_mpi_thread_level", "multiple");
    let option = own().mca("mpi_thread_level", "single");
    for (run, level) in [(file(), "funneled"), (inherited(), "serialized"), (own(), "multiple"), (option, "single")] {
        assert_eq!(run.succeeds().stdout, format!("{level}\n").repeat(2));
    }
}

#[test]
fn a_mistake_is_one_error_for_the_job() {
    let nearest = "did you mean \"mpi_thread_level\"?";
    job(LEVEL, 4).mca("mpi_thread_levl", "1").fails_with(&["--mca", nearest]);
    job(LEVEL, 4).mca("btl", "self,shmm").fails_with(&["--mca", "did you mean \"shm\"?"]);
    job(LEVEL, 4).env("KEEL_MCA_btl_shm_eager_limit", "lots").fails_with(&["KEEL_MCA_", "expected a size"]);
    job(LEVEL, 4).options(["-x", "KEEL_MCA_mpi_thread_levl=1"]).fails_with(&["KEEL_MCA_", nearest]);
    Run::new(compile(LEVEL)).env("KEEL_MCA_mpi_thread_levl", "1").fails_with(&["KEEL_MCA_", nearest]);
}

#[test]
fn a_mistake_that_only_the_ranks_see_is_one_error_too() {
    let wrapped = Run::job("env".as_ref(), 4).arg("KEEL_MCA_mpi_thread_level=9").arg(compile(LEVEL));
    wrapped.fails_with(&["bad value \"9\""]);
}

#[test]
fn settings_for_open_mpi_alone_get_one_notice_each() {
    let settings = [
        ("OMPI_MCA_pml", "ucx"),
        ("OMPI_MCA_btl", "^uct"),
        ("OMPI_MCA_coll_hcoll_enable", "0"),
        ("OMPI_MCA_coll", "^hcoll"),
        ("OMPI_MCA_btl_vader_single_copy_mechanism", "xpmem"),
    ];
    let assignments = settings.map(|(name, value)| format!("{name}={value}"));
    let inheriting = |run: Run| run.with(|command| command.envs(settings));
    let set_by_a_script = Run::job("env".as_ref(), 3).args(assignments).arg(compile(LEVEL));
    let launched = tool("mpiexec").args(["-n", "3"]).arg(compile(LEVEL));
    for run in [inheriting(launched), inheriting(Run::new(compile(LEVEL))), set_by_a_script] {
        let outcome = run.succeeds();
        assert!(outcome.stdout.starts_with("single\n"), "{outcome}");
        assert_eq!(outcome.stderr.lines().count(), settings.len(), "{outcome}");
        assert!(settings.iter().all(|(name, _)| outcome.stderr.contains(name)), "{outcome}");
    }
}

#[test]
fn open_mpis_names_are_accepted_in_silence() {
    let run = job(LEVEL, 2).mca("pml", "ob1").mca("btl", "self,vader").mca("btl_sm_eager_limit", "1k");
    assert_eq!(run.succeeds().stderr, "");
}

#[test]
fn a_nested_job_has_its_own_options() {
    let inner = Run::job(&keel_tests::prefix().join("bin/mpiexec"), 1).args(["-n", "1"]).arg(compile(LEVEL));
    assert_eq!(inner.mca("mpi_thread_level", "3").succeeds().stdout, "single\n");
}

#[test]
fn info_shows_values_and_origins() {
    let command = || tool("keel").args(["info", "--mca", "btl", "^sm"]).env("OMPI_MCA_btl_vader_eager_limit", "2k");
    let origin = "environment (OMPI_MCA_btl_vader_eager_limit)";

    let report = info(command());
    let limit = named(&report["parameters"], "btl_shm_eager_limit");
    assert_eq!((&limit["value"], &limit["origin"]), (&2048.into(), &origin.into()));
    assert_eq!(named(&report["parameters"], "mpi_thread_level")["source"], "default");
    assert_eq!(named(&report["components"], "shm")["selected"], false);
    assert_eq!(named(&report["components"], "self")["selected"], true);

    let words = |run: Run| run.succeeds().stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let (row, help) = (format!("btl_shm_eager_limit 2k {origin}"), limit["help"].as_str().unwrap());
    let (brief, all) = (words(command()), words(command().arg("--all")));
    assert!(brief.contains(&row) && !brief.contains(help), "{brief}");
    assert!(all.contains(&format!("{row} {help}")), "{all}");
}

#[test]
fn every_parameter_is_unique_documented_and_accepts_its_own_default() {
    let report = info(tool("keel").arg("info"));
    let mut names = HashSet::new();
    let mut command = tool("keel").arg("info");
    for parameter in report["parameters"].as_array().unwrap() {
        let name = parameter["name"].as_str().unwrap();
        assert!(names.insert(name), "{name} is declared twice");
        assert!(parameter["help"].as_str().unwrap().ends_with('.'), "the help of {name} is no sentence");
        let default = &parameter["default"];
        command = command.mca(name, &default.as_str().map_or_else(|| default.to_string(), String::from));
    }
    for parameter in info(command)["parameters"].as_array().unwrap() {
        assert_eq!((&parameter["value"], &parameter["source"]), (&parameter["default"], &"command line".into()));
    }
}

#[test]
fn the_reference_is_up_to_date() {
    let reference = tool("keel").args(["info", "--markdown"]).succeeds().stdout;
    let page = fs::read_to_string(root().join("docs/parameters.md")).unwrap();
    assert!(page == reference, "docs/parameters.md is stale; run `cargo xtask generate`");
}
