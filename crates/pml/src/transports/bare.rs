//! A job's transports with no PML above them, for tools that measure or probe a transport by itself.

use super::{Networks, Route, Transports};
use keel_base::{ProcessName, Result};
use keel_bootstrap::Job;
use keel_btl::{Header, Payload, Peer, Sink, Transport};
use keel_datatype::Buffer;
use keel_mca::Settings;
use std::sync::Arc;

/// The transports that `MPI_Init` would open, and the routes that it would choose. A peer's number is its rank.
pub struct Bare {
    transports: Transports,
    /// By peer: its route, and the payload that any frame on that route may have.
    routes: Vec<Option<(Route, usize)>>,
}

impl Bare {
    /// Opens the selected transports, in a process that has no PML.
    pub fn open(job: &Arc<Job>, settings: &Settings, networks: Networks) -> Result<Self> {
        let transports = Transports::open(job, settings, networks)?;
        Ok(Self { transports, routes: vec![None; job.size()] })
    }

    /// Prepares to talk to a peer, unless that has been done. The other methods are for connected peers.
    pub fn connect(&mut self, peer: Peer) -> Result<()> {
        if self.routes[peer.index()].is_none() {
            let name = ProcessName { index: peer.0, ..self.transports.job.name() };
            let (route, limits) = self.transports.connect(peer, name)?;
            self.routes[peer.index()] = Some((route, limits.payload));
        }
        Ok(())
    }

    #[inline(always)]
    fn route(&self, peer: Peer) -> (Route, usize) {
        self.routes[peer.index()].expect("a peer is connected before it is used")
    }

    /// The transport that serves a peer.
    pub fn transport(&mut self, peer: Peer) -> &mut dyn Transport {
        self.transports.get(self.route(peer).0)
    }

    /// The name of its component.
    pub fn component(&self, peer: Peer) -> &'static str {
        self.transports.name_of(self.route(peer).0).expect("a route is a candidate's")
    }

    /// The length of the frame that the PML would now send of a message, once `sent` have gone.
    #[inline(always)]
    pub fn piece(&mut self, peer: Peer, message: &Buffer, sent: usize) -> usize {
        let len = message.len();
        match self.route(peer).1 {
            least if len <= least => len,
            _ => self.transport(peer).piece_len(peer, message, sent, len),
        }
    }

    /// [`Transport::send`], inlined as in the PML.
    #[inline(always)]
    pub fn send(&mut self, peer: Peer, header: Header, payload: Payload<'_>) -> bool {
        match payload.contiguous().filter(|_| payload.following() == 0) {
            Some(bytes) => self.transports.send(self.route(peer).0, peer, header, bytes),
            None => self.transport(peer).send(peer, header, payload),
        }
    }

    /// [`Transport::poll`] of every transport, inlined as in the PML.
    #[inline(always)]
    pub fn poll(&mut self, sink: &mut impl Sink) -> bool {
        self.transports.poll(sink)
    }

    /// Waits until every process has come this far with all its frames on their way, and closes the transports.
    pub fn close(mut self, sink: &mut impl Sink) -> Result<()> {
        let job = Arc::clone(&self.transports.job);
        let mut poll_until = |done: &dyn Fn(&mut Transports) -> Result<bool>| {
            while !done(&mut self.transports)? {
                if !self.transports.poll(sink) {
                    std::thread::sleep(crate::pml::NAP);
                }
            }
            Result::Ok(())
        };
        poll_until(&|transports| Ok(transports.iter().all(|transport| transport.is_flushed())))?;
        job.begin_fence()?;
        poll_until(&|_| job.fence_done())?;
        self.transports.close();
        Ok(())
    }
}
