//! The `ofi` component and its parameters.

use keel_btl::FRAMEWORK;
use keel_mca::Component;

/// The `ofi` component.
pub static COMPONENT: Component = Component::new(&FRAMEWORK, "ofi", 50, "The networks that libfabric serves.");
