//! Where a provider departs from libfabric's manual. The conformance suite fails on 1.17 without each of these.

use crate::fabric::{Provider, Wants};

fn has_layer(provider: &Provider, layer: &str) -> bool {
    provider.name.split(';').any(|name| name == layer)
}

/// Whether a provider that lists these capabilities can be trusted with them.
pub fn is_sound(provider: &Provider) -> bool {
    let Wants { multi_receive, atomics, .. } = provider.wants;
    // The first crashes when it is told the longest message, the second when it serves atomics from several peers.
    let crashes = multi_receive && has_layer(provider, "shm") || atomics && has_layer(provider, "ofi_rxd");
    !crashes || provider.library.major_version() >= 2
}

/// Whether it may release a multi-receive buffer while the last message is still on its way in. These providers pack
/// messages without padding and release a buffer only when it is full, which is how that can be noticed.
pub fn releases_early(provider: &Provider) -> bool {
    has_layer(provider, "ofi_rxm") || has_layer(provider, "ofi_rxd")
}

/// Whether it crashes if a message arrives just before it is closed, which no process can rule out.
pub fn cannot_close(provider: &Provider) -> bool {
    has_layer(provider, "verbs") && has_layer(provider, "ofi_rxm")
}
