//! A peer whose endpoint is gone.

use super::endpoints::{Process, poll_until};
use keel_btl::Transport;
use keel_btl::conformance::MemorySite;

#[test]
fn a_faster_peer_that_is_gone_is_no_failure() {
    let sites = MemorySite::job(2);
    let mut processes = Vec::from([0, 1].map(|at| Process::open(sites[at].clone(), &[])));
    poll_until(&mut processes, |all| all[0].send(1, b"last"));
    poll_until(&mut processes, |all| all.iter().all(|process| process.transport.is_flushed()));
    // Without a goodbye, which may be lost.
    processes.pop();
    let mut attempts = 0..2000;
    poll_until(&mut processes, |all| {
        all[0].send(1, &[0; 8000]);
        attempts.next().is_none()
    });
    processes[0].transport.close();
}
