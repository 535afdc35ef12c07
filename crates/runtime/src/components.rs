//! The one list of everything that is built in and can be selected or set.

use keel_mca::Registry;

static REGISTRY: Registry = Registry {
    frameworks: &[&keel_btl::FRAMEWORK, &keel_pml::FRAMEWORK, &keel_coll::FRAMEWORK],
    components: &[
        &keel_btl::loopback::COMPONENT,
        &keel_btl_shm::COMPONENT,
        &keel_pml::COMPONENT,
        &keel_coll::COMPONENT,
    ],
    params: &[&crate::threads::DEFAULT_LEVEL, &crate::census::LIMIT],
};

/// Every framework, component and parameter.
pub fn registry() -> &'static Registry {
    &REGISTRY
}
