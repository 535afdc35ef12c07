//! The datagram of the handshake. It is signed with its receiver's secret, which itself never travels.
//!
//! Two processes connect once in their lives and every greeting may be repeated, so a replayed one does no harm.

use crate::handshake::Step;
use crate::ibv::Endpoint;
use hmac_sha256::HMAC;
use keel_base::ProcessName;
use keel_btl::Secret;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Greeting {
    pub from: ProcessName,
    pub to: ProcessName,
    pub step: Step,
    /// The pair that the sender keeps for the receiver.
    pub endpoint: Endpoint,
}

/// Keeps a signature that was made for another purpose from passing here.
const PURPOSE: u32 = u32::from_le_bytes(*b"verb");

impl Greeting {
    pub const LEN: usize = 64;

    pub fn seal(&self, secret: &Secret) -> Vec<u8> {
        let Self { from, to, step, endpoint: Endpoint { number, sequence } } = *self;
        let words = [PURPOSE, from.job, from.index, to.job, to.index, step as u32, number, sequence];
        let body = words.map(u32::to_le_bytes);
        [body.as_flattened(), &HMAC::mac(body.as_flattened(), secret)].concat()
    }

    /// `None` unless a holder of the secret made these bytes for this process.
    pub fn unseal(bytes: &[u8], own: ProcessName, secret: &Secret) -> Option<Self> {
        let (body, signature) = bytes.split_first_chunk::<32>()?;
        if !HMAC::verify(body, secret, signature.try_into().ok()?) {
            return None;
        }
        let [purpose, job, index, to_job, to_index, step, number, sequence] =
            std::array::from_fn(|at| u32::from_le_bytes(body.as_chunks().0[at]));
        let (from, to) = (ProcessName { job, index }, ProcessName { job: to_job, index: to_index });
        let step = *[Step::Call, Step::Answer, Step::Confirm].get(step as usize)?;
        (purpose == PURPOSE && to == own).then_some(Self { from, to, step, endpoint: Endpoint { number, sequence } })
    }
}
