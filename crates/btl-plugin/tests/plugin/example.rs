//! The example in C, found and loaded as in a job.

use crate::{compile, root, scratch};
use keel_btl::conformance::Rig;
use keel_btl::{FRAMEWORK, conformance_tests};
use keel_mca::{COMPONENT_PATH, Registry, Settings};

fn rig() -> Rig {
    static REGISTRY: Registry = Registry { frameworks: &[&FRAMEWORK], components: &[], params: &[&COMPONENT_PATH] };
    let (example, folder) = (root().join("examples/transport"), scratch());
    compile(&example.join("btl_unix.c"), &folder.path().join("btl_unix.so"));
    std::fs::copy(example.join("btl_unix.conf"), folder.path().join("btl_unix.conf")).unwrap();
    let path = ("mca_base_component_path", folder.path().to_str().unwrap());
    let settings = Settings::from_pairs(&REGISTRY, &[path]).unwrap();
    let component = settings.selected(&FRAMEWORK)[0].component;
    Rig::with_sites(3, |site| Box::new(keel_btl_plugin::load(component, site, &settings).unwrap()))
}

conformance_tests!(rig());
