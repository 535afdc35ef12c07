//! Decides what the silence of a rank means, by calling every rank of the job.
//!
//! Those that answer are on this side of any partition, those that are refused have ended, and the silent may be a side
//! of their own. This side goes on only if it outnumbers them, or is as large and has the lowest rank. However the two
//! sides count, that cannot hold for both.

use super::contact::{Contact, Line, Reach};
use keel_ft::Signal;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

/// Hosts that are called at once.
const CALLERS: usize = 64;
/// How long a rank that has been told to end is given to do so. One that is stopped ends when it resumes.
const TIME_TO_END: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

#[derive(Debug, Default)]
pub struct Census {
    pub answering: Vec<u32>,
    pub silent: Vec<u32>,
}

impl Census {
    /// `contacts` has every rank's, this one's too.
    pub fn take(contacts: &[Contact], patience: Duration) -> Self {
        let mut hosts = BTreeMap::<_, Vec<_>>::new();
        (0..).zip(contacts).for_each(|(rank, contact)| hosts.entry(&contact.host).or_default().push(rank));
        let (callers, census) = (hosts.len().min(CALLERS), Mutex::new(Self::default()));
        let hosts = Mutex::new(hosts.into_values());
        let next_host = || hosts.lock().unwrap().next();
        let call_hosts = || {
            while let Some(ranks) = next_host() {
                for (at, &rank) in ranks.iter().enumerate() {
                    match contacts[rank as usize].call(patience) {
                        Reach::Connected(_) => census.lock().unwrap().answering.push(rank),
                        Reach::Refused => {}
                        Reach::Silent(_) => {
                            census.lock().unwrap().silent.extend(&ranks[at..]);
                            break;
                        }
                    }
                }
            }
        };
        thread::scope(|scope| {
            // With fewer threads it only takes longer.
            (1..callers).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, call_hosts)));
            call_hosts();
        });
        census.into_inner().unwrap()
    }

    pub fn lets_this_side_go_on(&self) -> bool {
        let weight = |side: &[u32]| (side.len(), std::cmp::Reverse(side.iter().min().copied()));
        weight(&self.answering) > weight(&self.silent)
    }
}

/// Tells a rank to end. False if its host does not answer.
pub fn expel(rank: u32, contact: &Contact, own_rank: u32, patience: Duration) -> bool {
    let stream = match contact.call(patience) {
        Reach::Connected(stream) => stream,
        Reach::Refused => return true,
        Reach::Silent(_) => return false,
    };
    if let Ok(line) = Line::called(stream, (rank, contact), own_rank) {
        line.send(Signal::Expel);
        let _ = poll(&mut [PollFd::new(&line, PollFlags::RDHUP)], Some(&TIME_TO_END));
    }
    true
}

#[cfg(test)]
mod tests {
    use super::Census;

    #[test]
    fn exactly_one_side_of_every_partition_goes_on() {
        let side = |members: u32| (0..6).filter(|rank| members >> rank & 1 == 1).collect();
        let goes_on = |ours, theirs| Census { answering: side(ours), silent: side(theirs) }.lets_this_side_go_on();
        for (left, right) in (1..64).flat_map(|left| (1..64).map(move |right| (left, right))) {
            if left & right == 0 {
                assert_ne!(goes_on(left, right), goes_on(right, left), "{left:b} and {right:b}");
                assert!(goes_on(left, right) || left.count_ones() <= right.count_ones(), "{left:b} and {right:b}");
            }
        }
    }
}
