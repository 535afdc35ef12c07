//! The one list of everything that is built in and can be selected or set.

use keel_mca::Registry;

static REGISTRY: Registry = Registry { frameworks: &[], components: &[], params: &[&crate::threads::DEFAULT_LEVEL] };

/// Every framework, component and parameter.
pub fn registry() -> &'static Registry {
    &REGISTRY
}
