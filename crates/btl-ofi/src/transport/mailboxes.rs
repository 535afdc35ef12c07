//! Which peers get a mailbox, and looking into them.

use super::Ofi;
use crate::mailbox::{self, Mailbox};
use crate::wire::Note;
use keel_btl::{Peer, Sink};

/// Every poll looks into each.
const MOST: usize = 16;

/// A peer gets one when its message with this number comes, if one is left.
pub const EARNED_AT: u16 = 16;

impl Ofi {
    #[cold]
    pub(super) fn grant_mailbox(&mut self, peer: Peer) {
        let has_one = self.mailboxes.iter().any(|&(owner, _)| owner == peer);
        if self.config.grants_mailboxes
            && !has_one
            && self.mailboxes.len() < MOST
            && let Some(mailbox) = Mailbox::open(&self.endpoint)
        {
            self.links.tell(peer, Note::Mailbox(mailbox.remote()));
            self.mailboxes.push((peer, mailbox));
        }
    }

    fn has_mail_at(&self, at: usize) -> bool {
        let (peer, mailbox) = &self.mailboxes[at];
        mailbox.holds(self.links[*peer].received.expected)
    }

    pub(super) fn has_mail(&self) -> bool {
        (0..self.mailboxes.len()).any(|at| self.has_mail_at(at))
    }

    /// Delivers the messages whose turn it is, and says whether there was any.
    #[inline]
    pub(super) fn empty_mailboxes(&mut self, sink: &mut dyn Sink) -> bool {
        let (mut busy, mut copy) = (false, [0; mailbox::LARGEST + 1]);
        for at in 0..self.mailboxes.len() {
            while self.has_mail_at(at) {
                let (peer, mailbox) = &mut self.mailboxes[at];
                let message = mailbox.take(self.links[*peer].received.expected, &mut copy);
                busy = true;
                if !self.on_message(message, sink) {
                    break;
                }
            }
        }
        busy
    }
}
