//! What a transport between hosts knows of the process that opened it, and of that process's peers.

use keel_base::{ProcessName, Result};

/// The most that one transport may publish.
pub const LONGEST_ADDRESS: usize = 1024;

/// Proves membership of a job.
pub type Secret = [u8; 32];

/// How to get in touch with a process.
#[derive(Clone)]
pub struct Contact {
    /// What the same transport published there.
    pub address: Vec<u8>,
    /// What its listeners demand. It need not be this process's own secret.
    pub secret: Secret,
}

/// Given to a transport when it is opened, and good until it is dropped.
pub trait Site: Send + Sync {
    /// This process.
    fn name(&self) -> ProcessName;

    /// How many processes its job has. A hint for sizing: peers may belong to other jobs too.
    fn job_size(&self) -> usize;

    /// Whether that process shares this one's host.
    fn is_on_this_host(&self, name: ProcessName) -> bool;

    /// Whether the user named this transport, or ruled out Keel's own TCP. If not, a transport that could only run
    /// over sockets or shared memory refuses to open.
    fn is_asked_for(&self) -> bool;

    /// What this process's listeners must demand before they believe a byte, a claimed name included.
    fn secret(&self) -> Secret;

    /// Tells every peer how to reach this transport, in at most [`LONGEST_ADDRESS`] bytes. Called once, while opening.
    fn publish(&self, address: &[u8]);

    /// Looks a process up, at any time after opening. It can take a round trip to the launcher, so keep the answer.
    fn contact(&self, name: ProcessName) -> Result<Contact>;

    /// Tells the user something. The same text is printed once a job.
    fn notice(&self, text: &str);
}
