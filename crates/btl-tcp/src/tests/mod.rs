//! Tests of the transport over loopback, and of its parsers.

use keel_btl::conformance::Rig;
use keel_mca::{Registry, Settings};

fn settings(pairs: &[(&str, &str)]) -> Settings {
    static REGISTRY: Registry =
        Registry { frameworks: &[&keel_btl::FRAMEWORK], components: &[&crate::COMPONENT], params: &[] };
    Settings::from_pairs(&REGISTRY, &[&[("btl_tcp_if_include", "lo")], pairs].concat()).unwrap()
}

keel_btl::conformance_tests!(Rig::with_sites(3, |site| Box::new(crate::open(site, &settings(&[])).unwrap())));
