//! The `verbs` component and its parameters.

use keel_btl::FRAMEWORK;
use keel_mca::Component;

/// The `verbs` component.
pub static COMPONENT: Component =
    Component::new(&FRAMEWORK, "verbs", 60, "InfiniBand and RoCE, through libibverbs.").aliases(&["openib"]);
