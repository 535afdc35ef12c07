//! Tests of the registry through its public interface, on a small registry with every kind of parameter.

mod files;
mod installed;
mod selection;
mod sources;
mod values;

use keel_mca::{Choice, Component, Framework, Param, Registry, Settings, Sources};
use proptest::test_runner::{Config, RngSeed};
use std::path::Path;
use std::time::Duration;

static LIMIT: Param<usize> = Param::size("btl_shm_eager_limit", 4096, 0..=1 << 40, "A size.");
static COPY: Param<bool> = Param::flag("btl_shm_single_copy", true, "A flag.").aliases(&["btl_sm_cma"]);
static DEPTH: Param<i64> = Param::integer("pml_depth", 0, -10..=1000, "An integer.");
static SPIN: Param<Duration> = Param::seconds("wait_spin", Duration::ZERO, "A time.");
static LOG: Param<String> = Param::text("log_name", "log", "A text.");
static LEVEL: Param<Choice> = Param::choice(
    "mpi_thread_level",
    0,
    &[&["single", "0"], &["funneled", "1"], &["multiple", "3", "MPI_THREAD_MULTIPLE"]],
    "A choice.",
)
.variable("OMPI_MPI_THREAD_LEVEL");

static BTL: Framework = Framework::new("btl", "Transports.");
static PML: Framework = Framework::new("pml", "Matching.").params(&[&DEPTH]);
static SHM: Component = Component::new(&BTL, "shm", 50, "Memory.").aliases(&["sm", "vader"]).params(&[&LIMIT, &COPY]);
static SELF: Component = Component::new(&BTL, "self", 100, "Loopback.");
static MATCHING: Component = Component::new(&PML, "matching", 50, "Matching.").aliases(&["ob1"]);
static REGISTRY: Registry =
    Registry { frameworks: &[&BTL, &PML], components: &[&SHM, &SELF, &MATCHING], params: &[&SPIN, &LOG, &LEVEL] };

fn sources(prefix: Option<&Path>, environment: &[(&str, &str)]) -> Sources {
    Sources::new(prefix, environment.iter().map(|&(name, value)| (name.into(), value.into())))
}

fn load(sources: &Sources) -> Result<Settings, String> {
    Settings::load(&REGISTRY, sources).map_err(|error| error.to_string())
}

fn with_option(name: &str, value: &str) -> Result<Settings, String> {
    load(&Sources::default().with_options([(name, value)]))
}

fn with_variable(name: &str, value: &str) -> Result<Settings, String> {
    load(&sources(None, &[(name, value)]))
}

fn values(settings: &Settings) -> Vec<String> {
    REGISTRY.specs().map(|spec| format!("{}={}", spec.name, settings.lookup(spec).0)).collect()
}

#[track_caller]
fn assert_refused(outcome: Result<Settings, String>, phrases: &[&str]) {
    let message = outcome.map(|settings| values(&settings)).expect_err("accepted");
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message:?} lacks one of {phrases:?}");
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
