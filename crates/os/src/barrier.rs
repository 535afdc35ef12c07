//! `membarrier`: one thread pays for a memory fence on behalf of others, which then need none of their own.

use rustix::thread::{MembarrierCommand, membarrier, membarrier_query};

/// Whether [`across_threads`] can be expected to work.
pub fn is_available() -> bool {
    membarrier_query().contains_command(MembarrierCommand::PrivateExpedited)
}

/// Fences every thread of this process. False if the kernel refuses.
pub fn across_threads() -> bool {
    // Registering again is cheap, and a process that never needs the barrier never registers.
    membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
        && membarrier(MembarrierCommand::PrivateExpedited).is_ok()
}

/// Makes this process subject to [`across_host`]. False if the kernel refuses.
pub fn join_host() -> bool {
    membarrier(MembarrierCommand::RegisterGlobalExpedited).is_ok()
}

/// Fences every thread of every process that has called [`join_host`]. False if the kernel refuses.
pub fn across_host() -> bool {
    membarrier(MembarrierCommand::GlobalExpedited).is_ok()
}
