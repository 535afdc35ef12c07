//! `properties` needs no network. The rest run on the provider that `FI_PROVIDER` names, or else on the best in
//! software, and only on loopback, shared memory or the test bed's own device.

mod departure;
mod endpoints;
mod properties;

use keel_btl::conformance::Rig;
use keel_btl::{FRAMEWORK, Site};
use keel_btl_plugin::Plugin;
use keel_btl_plugin::bundled::ofi::COMPONENT;
use keel_mca::{Registry, Settings};
use std::sync::Arc;

fn settings(pairs: &[(&str, &str)]) -> Settings {
    static REGISTRY: Registry = Registry { frameworks: &[&FRAMEWORK], components: &[&COMPONENT], params: &[] };
    Settings::from_pairs(&REGISTRY, &[&[("btl_ofi_domain_include", "lo,shm,rxe0")], pairs].concat()).unwrap()
}

fn rig(pairs: &[(&str, &str)]) -> Rig {
    // SAFETY: the table is this crate's own.
    let open = |site: Arc<dyn Site>| unsafe { Plugin::open(&crate::PLUGIN, &COMPONENT, site, &settings(pairs)) };
    Rig::with_sites(3, |site| Box::new(open(site).unwrap())).expecting_one_sided_access()
}

mod conformance {
    keel_btl::conformance_tests!(super::rig(&[]));
}

/// Stands for a provider with low limits and no multi-receive.
mod cramped {
    keel_btl::conformance_tests!(super::rig(&[
        ("btl_ofi_multi_receive", "false"),
        ("btl_ofi_message_size", "2k"),
        ("btl_ofi_receive_space", "8k"),
        ("btl_ofi_rma_size", "50001"),
    ]));
}

/// Messages above a provider's own eager limit are overtaken by short ones.
mod reordered {
    keel_btl::conformance_tests!(super::rig(&[("btl_ofi_message_size", "300k")]);
        frames_of_every_size_arrive_whole_and_in_order);
}
