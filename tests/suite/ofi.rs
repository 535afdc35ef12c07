//! The libfabric transport: its choice of provider, and how it behaves as part of a process.
//!
//! `cargo xtask ofi` also runs the point-to-point and collective tests over it.

use keel_tests::*;

const PROVIDERS: [&str; 3] = ["tcp", "shm", "udp;ofi_rxd"];

/// `mpiexec` with nothing but libfabric between its ranks.
fn launcher(ranks: usize) -> Run {
    let run = tool("mpiexec").with(|command| command.env_remove("FI_PROVIDER"));
    run.args(["-n", &ranks.to_string()]).mca("btl", "self,ofi")
}

fn run_on(provider: &str, program: &str, ranks: usize) -> Run {
    launcher(ranks).mca("btl_ofi_provider_include", provider).arg(compile(program))
}

/// Asserts which provider the report of a short job names.
#[track_caller]
fn chooses(provider: &str, launcher: Run, wrapper: &[&str]) {
    let launcher = launcher.mca("btl_base_report", "true").args(wrapper);
    let outcome = launcher.arg(compile("point_to_point/send_first")).succeeds();
    assert!(outcome.stderr.contains(&format!("({provider}")), "expected {provider} from {outcome}");
}

fn is_refused(launcher: Run, wrapper: &[&str], phrases: &[&str]) {
    launcher.args(wrapper).arg(compile("point_to_point/send_first")).fails_with(phrases);
}

#[test]
fn lists_and_the_variable_choose_the_provider() {
    if has_tool("ofi") {
        chooses("tcp", launcher(2), &[]);
        chooses("udp;ofi_rxd", launcher(2).mca("btl_ofi_provider_include", " psm3, UDP ,tcp"), &[]);
        chooses("udp;ofi_rxd", launcher(2).mca("btl_ofi_provider_exclude", "tcp,net"), &[]);
        chooses("shm", launcher(2).mca("btl_ofi_domain_include", "shm"), &[]);
        chooses("shm", launcher(2).env("FI_PROVIDER", "shm"), &[]);
    }
}

#[test]
fn a_choice_that_leaves_nothing_says_what_there_is() {
    if has_tool("ofi") {
        let misspelt = launcher(2).mca("btl_ofi_provider_include", "tpc");
        is_refused(misspelt, &[], &["no usable provider", "udp;ofi_rxd is not in btl_ofi_provider_include"]);
        is_refused(launcher(2).env("FI_PROVIDER", "tpc"), &[], &["under FI_PROVIDER=tpc"]);
        let both = launcher(2).env("FI_PROVIDER", "shm").mca("btl_ofi_provider_exclude", "shm");
        is_refused(both, &[], &["shm is in btl_ofi_provider_exclude"]);
        is_refused(launcher(2).mca("btl_ofi_library", "libabsent.so"), &[], &["libabsent.so", "btl_ofi_library"]);
    }
}

#[test]
fn a_provider_that_cannot_open_is_passed_over_unless_it_is_the_only_choice() {
    // The shm provider is listed all the same, but cannot make its file.
    let small_files = ["sh", "-c", "trap '' XFSZ; ulimit -f 1000; exec \"$@\"", "sh"];
    if has_tool("ofi") {
        chooses("tcp", launcher(2).mca("btl_ofi_provider_include", "shm,tcp"), &small_files);
        is_refused(launcher(2).mca("btl_ofi_provider_include", "shm"), &small_files, &["shm on shm cannot open"]);
    }
}

#[test]
fn ranks_on_different_providers_are_an_error() {
    let second_on_udp = "mkdir \"$0/first\" 2>/dev/null || export FI_PROVIDER=udp; exec \"$@\"";
    if has_tool("ofi") {
        let folder = scratch();
        let wrapper = ["sh", "-c", second_on_udp, folder.path().to_str().unwrap()];
        is_refused(launcher(2), &wrapper, &["name one in btl_ofi_provider_include"]);
    }
}

fn providers() -> impl Iterator<Item = &'static str> {
    PROVIDERS.into_iter().filter(|_| has_tool("ofi"))
}

#[test]
fn no_handler_variable_or_file_is_left_behind() {
    for provider in providers() {
        run_on(provider, "ofi/tidy", 2).arg(provider).succeeds();
    }
}

#[test]
fn senders_can_finalize_long_before_their_receiver() {
    for provider in providers() {
        run_on(provider, "ofi/late_receiver", 4).succeeds();
    }
}

#[test]
fn a_waiting_rank_sleeps_and_is_woken() {
    for provider in providers() {
        run_on(provider, "shared_memory/sleeping", 2).succeeds();
    }
}

#[test]
fn a_forked_child_harms_nobody() {
    for provider in providers() {
        run_on(provider, "shared_memory/fork", 2).succeeds();
    }
}

#[test]
fn remapped_memory_is_sent_afresh() {
    for provider in providers() {
        run_on(provider, "ofi/remapped", 2).succeeds();
    }
}
