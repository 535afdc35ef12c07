//! Tests of the transport over loopback, and of its parsers.

use keel_btl::conformance::Rig;
use keel_mca::{Registry, Settings};

fn settings(pairs: &[(&str, &str)]) -> Settings {
    let registry = Registry { frameworks: &[&keel_btl::FRAMEWORK], components: COMPONENTS, params: &[] };
    Settings::from_pairs(&registry, &[&[("btl_tcp_if_include", "lo")], pairs].concat()).unwrap()
}

static COMPONENTS: &[&keel_mca::Component] = &[&crate::COMPONENT];

keel_btl::conformance_tests!(Rig::with_sites(3, |site| Box::new(crate::open(site, &settings(&[])).unwrap())));
