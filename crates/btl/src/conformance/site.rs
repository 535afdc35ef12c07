//! Sites for processes that exist only in a test.

use crate::{Contact, LONGEST_ADDRESS, Secret, Site};
use keel_base::{ProcessName, Result, error};
use std::sync::{Arc, Mutex, OnceLock};

/// One process of job 0, alone on its host, whose user asked for the transport.
pub struct MemorySite {
    index: u32,
    addresses: Arc<[OnceLock<Vec<u8>>]>,
    notices: Mutex<Vec<String>>,
}

impl MemorySite {
    /// The sites of a job, which see each other's addresses.
    pub fn job(size: u32) -> Vec<Arc<Self>> {
        let addresses: Arc<[_]> = (0..size).map(|_| OnceLock::new()).collect();
        let site = |index| Self { index, addresses: Arc::clone(&addresses), notices: Mutex::default() };
        (0..size).map(site).map(Arc::new).collect()
    }

    /// What the transport has told the user.
    pub fn notices(&self) -> Vec<String> {
        self.notices.lock().unwrap().clone()
    }
}

impl Site for MemorySite {
    fn name(&self) -> ProcessName {
        ProcessName { job: 0, index: self.index }
    }

    fn job_size(&self) -> usize {
        self.addresses.len()
    }

    fn is_on_this_host(&self, name: ProcessName) -> bool {
        name == self.name()
    }

    fn is_asked_for(&self) -> bool {
        true
    }

    fn secret(&self) -> Secret {
        *b"only the conformance suite knows"
    }

    fn publish(&self, address: &[u8]) {
        assert!(address.len() <= LONGEST_ADDRESS, "the address is too long");
        self.addresses[self.index as usize].set(address.to_vec()).expect("an address is published once");
    }

    fn contact(&self, name: ProcessName) -> Result<Contact> {
        let address = self.addresses.get(name.index as usize).and_then(OnceLock::get).filter(|_| name.job == 0);
        let address = address.ok_or_else(|| error!(Other, "{name} has published no address"))?;
        Ok(Contact { address: address.clone(), secret: self.secret() })
    }

    fn notice(&self, text: &str) {
        self.notices.lock().unwrap().push(text.to_owned());
    }
}
