//! `keel bench` and `keel tune`. These look at what is measured and said, and never at how long anything took.

mod baselines;
mod faults;
mod tune;

use keel_tests::*;
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// `keel bench` with the fewest samples.
fn bench(args: &str) -> Run {
    tool("keel").args(["bench", "--time", "0"]).args(args.split_whitespace())
}

fn in_folder(folder: &Path, run: Run) -> Run {
    run.with(|command| command.current_dir(folder))
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn saved(path: &Path) -> Value {
    json(&fs::read_to_string(path).unwrap())
}

/// Some fields of each measurement, as words.
fn measured(results: &Value, fields: &[&str]) -> BTreeSet<String> {
    let words = |it: &Value| fields.iter().map(|field| it[field].to_string().replace('"', "")).collect::<Vec<_>>();
    results["measurements"].as_array().unwrap().iter().map(|it| words(it).join(" ")).collect()
}

fn set<const N: usize>(words: [&str; N]) -> BTreeSet<String> {
    words.map(String::from).into()
}

#[test]
fn every_transport_is_measured_at_both_levels_and_reported_in_every_form() {
    let (folder, transports) = (scratch(), &["shm", "tcp", "ofi"][..if has_tool("ofi") { 3 } else { 2 }]);
    let run = bench("all --sizes 8,300k --json r.json --csv r.csv --html r.html --btl").arg(transports.join(","));
    let outcome = in_folder(folder.path(), run).succeeds();
    let results = saved(&folder.path().join("r.json"));
    assert!(results["format"] == "keel-bench" && results["version"] == 1 && results["complete"] == true);

    let found = measured(&results, &["variant", "level", "test", "size"]);
    let at_both = ["latency", "bandwidth", "bidirectional", "rate"];
    let at_mpi = "bcast reduce allreduce allgather alltoall put get put-bandwidth get-bandwidth".split(' ');
    let tests = at_both.iter().chain(&["get"]).map(|test| format!("btl {test}"));
    let tests: Vec<_> = tests.chain(at_mpi.chain(at_both).map(|test| format!("mpi {test}"))).collect();
    for (at, name) in transports.iter().enumerate() {
        assert!(results["variants"][at]["transport"].as_str().unwrap().starts_with(name), "{results:#}");
        let sized = tests.iter().flat_map(|test| [format!("{test} 8"), format!("{test} 307200")]);
        // A host may deny the single copy, without which shm offers no get.
        for test in sized.chain(["mpi barrier 0".into(), "mpi fetch-add 8".into()]) {
            let is_optional = *name == "shm" && test.starts_with("btl get");
            assert!(is_optional || found.contains(&format!("{name} {test}")), "no {name} {test} from {outcome}");
        }
    }
    for it in results["measurements"].as_array().unwrap() {
        let times = ["min_us", "median_us", "p99_us", "max_us"].map(|field| it[field].as_f64().unwrap());
        assert!(times[0] > 0.0 && times.is_sorted() && it["samples"] == 5, "{it}");
    }

    for words in ["Latency (us)", "Bandwidth (MB/s)", "Messages/s", "Avg Latency(us)", "P99", "The PML's cost"] {
        assert!(outcome.stdout.contains(words), "no {words} from {outcome}");
    }
    let mut figures = outcome.stdout.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    assert!(figures.all(|word| word == "-" || word.parse::<f64>().is_ok()), "{outcome}");
    assert!(outcome.stderr.contains("%] tcp, BTL level"), "no progress from {outcome}");
    let [csv, html] = ["r.csv", "r.html"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
    assert!(csv.lines().count() == found.len() + 1 && csv.contains("\ntcp,btl,rate,307200,2,"), "{csv}");
    assert!(html.matches("<svg").count() >= 20 && !html.contains("src=") && !html.contains("href="));
}

#[test]
fn a_sweep_reaches_the_ranks_and_spares_the_transports_that_it_does_not_concern() {
    let run = bench("latency -s 8 -l mpi --json - --btl sm,tcp --sweep btl_sm_eager_limit=1024,4k,4096");
    let variants = ["shm btl_shm_eager_limit=1k", "shm btl_shm_eager_limit=4k", "tcp"];
    assert_eq!(measured(&json(&run.succeeds().stdout), &["variant"]), set(variants));

    let outcome = bench("latency -s 8 --btl tcp --sweep btl_base_report=no,yes").succeeds();
    let (without, with) = outcome.stderr.split_once("tcp btl_base_report=true").unwrap();
    assert!(!without.contains("): tcp") && with.matches("): tcp").count() == 2, "{outcome}");
}

#[test]
fn an_odd_number_of_ranks_takes_part_as_each_test_needs() {
    let results = json(&bench("latency rate collectives put -n 5 -s 0,3,4k --json -").succeeds().stdout);
    let expected = ["latency 2", "put 2", "rate 4", "barrier 5", "bcast 5", "reduce 5", "allreduce 5", "allgather 5"];
    assert_eq!(measured(&results, &["test", "ranks"]), &set(expected) | &set(["alltoall 5"]));
    let sizes = measured(&results, &["test", "size"]);
    assert!(sizes.is_superset(&set(["latency 0", "bcast 3"])) && sizes.is_disjoint(&set(["reduce 3", "put 0"])));
}

#[test]
fn all_pairs_measures_each_link_once() {
    let results = json(&bench("--all-pairs -n 3 -l mpi,btl -s 8 --json -").succeeds().stdout);
    assert_eq!(measured(&results, &["pair"]), set(["[0,1]", "[0,2]", "[1,2]"]));
    assert_eq!(measured(&results, &["test"]), set(["latency", "bidirectional"]));
    assert_eq!(results["measurements"].as_array().unwrap().len(), 3 * 2 * 2);
}

#[test]
fn a_job_of_one_rank_is_told_what_it_lacks() {
    bench("latency -N 1").fails_with(&["a job has failed: it has one rank", "give -n 2"]);
}

#[test]
fn bad_input_is_refused_before_anything_is_measured() {
    let folder = scratch();
    for (args, phrase) in [
        ("--btl shm,tpc", "did you mean \"tcp\""),
        ("--btl self", "give a transport between ranks"),
        ("--sweep btl_shm_eager_limt=1k", "did you mean \"btl_shm_eager_limit\""),
        ("--sweep btl_shm_eager_limit=1k,lots", "expected a size"),
        ("--sweep btl_shm_eager_limit", "give NAME=VALUE,VALUE"),
        ("--btl tcp --sweep btl_shm_eager_limit=1k", "none of the selected transports"),
        ("--sizes 2g", "no size from 0 to 1g"),
        ("allreduce --sizes 3", "a multiple of 4 bytes"),
        ("barrier --level btl", "only at the MPI level"),
        ("--all-pairs barrier", "cannot run barrier"),
        ("--html absent/r.html", "its folder does not exist"),
        ("--json r --csv ./r", "give each a file of its own"),
        ("--hostfile hosts --html hosts", "--hostfile and --html both name"),
    ] {
        let outcome = in_folder(folder.path(), bench(args)).fails_with(&[phrase]);
        assert!(!outcome.stderr.contains("%]"), "{outcome}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn the_profiles_of_a_real_job_are_left_alone() {
    let folder = scratch();
    let profile = folder.path().join("real.0.prof");
    fs::write(&profile, "kept").unwrap();
    let run = bench("latency --sizes 8").env("KEEL_MCA_pml_monitoring_filename", folder.path().join("real"));
    run.env("KEEL_MCA_pml_monitoring_enable", "1").env("KEEL_MCA_pml_monitoring_enable_output", "3").succeeds();
    assert_eq!((fs::read_to_string(profile).unwrap(), folder.path().read_dir().unwrap().count()), ("kept".into(), 1));
}
