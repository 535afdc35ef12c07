//! What Keel lends to a plug-in, as the traits that a transport is written against.

use crate::{abi, text};
use keel_base::{Error, ProcessName, Result};
use keel_btl::{Contact, Header, LONGEST_ADDRESS, Peer, Secret, Sink, Site};
use keel_mca::{Registry, Settings};

/// Calls a function that Keel has lent, with its context.
macro_rules! call {
    ($lent:ident.$function:ident($($argument:expr),*)) => {
        // SAFETY: the loan has not ended, and each pointer among the arguments is good during the call.
        unsafe { ($lent.0.$function)($lent.0.context, $($argument),*) }
    };
}

pub struct BorrowedSite(pub &'static abi::Site);

// SAFETY: Keel's side of it is a `Site`, which any thread may use.
unsafe impl Send for BorrowedSite {}
// SAFETY: as above.
unsafe impl Sync for BorrowedSite {}

impl BorrowedSite {
    /// The values that Keel has for the parameters of a registry.
    pub fn settings(&self, registry: &Registry) -> Result<Settings> {
        let value_of = |name| {
            let value = call!(self.parameter(text::to_c(name).as_ptr()));
            // SAFETY: a value and its text live as long as the site.
            unsafe { value.as_ref().filter(|value| value.is_set).map(|value| text::from_c(value.text)) }
        };
        let set: Vec<_> = registry.specs().filter_map(|spec| Some((spec.name, value_of(spec.name)?))).collect();
        Settings::from_pairs(registry, &set.iter().map(|(name, text)| (*name, &**text)).collect::<Vec<_>>())
    }
}

impl Site for BorrowedSite {
    fn name(&self) -> ProcessName {
        self.0.name.into()
    }

    fn job_size(&self) -> usize {
        self.0.job_size
    }

    fn is_on_this_host(&self, name: ProcessName) -> bool {
        call!(self.is_on_this_host(name.into()))
    }

    fn is_asked_for(&self) -> bool {
        self.0.is_asked_for
    }

    fn secret(&self) -> Secret {
        self.0.secret
    }

    fn publish(&self, address: &[u8]) {
        call!(self.publish(address.as_ptr(), address.len()));
    }

    fn contact(&self, name: ProcessName) -> Result<Contact> {
        let mut found = abi::Contact { length: 0, address: [0; LONGEST_ADDRESS], secret: Secret::default() };
        text::ask(|reason| call!(self.contact(name.into(), &mut found, reason)))?;
        Ok(Contact { address: found.address[..found.length].to_vec(), secret: found.secret })
    }

    fn notice(&self, text: &str) {
        call!(self.notice(text::to_c(text).as_ptr()));
    }
}

pub struct BorrowedSink<'a>(pub &'a abi::Sink);

impl Sink for BorrowedSink<'_> {
    fn admit(&mut self, name: ProcessName) -> Peer {
        Peer(call!(self.admit(name.into())))
    }

    fn receive(&mut self, peer: Peer, header: Header, payload: &[u8]) -> bool {
        let words = header.into();
        call!(self.receive(peer.0, abi::Words { words }, payload.as_ptr(), payload.len()))
    }

    fn accessed(&mut self, token: u64, succeeded: bool) {
        call!(self.accessed(token, succeeded));
    }

    fn closed(&mut self, peer: Peer) {
        call!(self.closed(peer.0));
    }

    fn failed(&mut self, peer: Peer, cause: Error) {
        call!(self.failed(peer.0, text::to_c(&cause.to_string()).as_ptr()));
    }
}
