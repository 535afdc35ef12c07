//! Whether a job has failed, and the first cause. What follows from that cause is not reported.
//!
//! In a job with fault tolerance a death is no failure, and goes on the [`Toll`] instead.

use super::toll::Toll;
use crate::mpiexec::messages::Ending;
use crate::mpiexec::signals;
use keel_base::ErrorClass;

pub struct Cause {
    pub status: u8,
    pub message: Option<String>,
}

impl Cause {
    pub fn new(status: u8, message: impl Into<String>) -> Self {
        Self { status, message: Some(message.into()) }
    }

    pub fn silent(status: u8) -> Self {
        Self { status, message: None }
    }

    fn unfinalized(rank: u32) -> Self {
        Self::new(1, format!("rank {rank} exited without calling MPI_Finalize"))
    }
}

/// A wrapper script may run one MPI program after another, so joins are counted.
#[derive(Clone, Copy, Default)]
struct Rank {
    joins: u32,
    is_in_mpi: bool,
    has_ended: bool,
}

pub struct Verdict {
    ranks: Vec<Rank>,
    most_joins: u32,
    /// The ranks that have ended, which must not be missed by a later MPI program.
    retired: Vec<u32>,
    pub toll: Option<Toll>,
    cause: Option<Cause>,
    /// The rank whose loss is the first cause, until its exit status is known.
    lost: Option<u32>,
    /// The cause is only a rank's abort over a peer's death, of which another host may yet tell.
    is_echo: bool,
    is_hopeless: bool,
}

impl Verdict {
    pub fn new(size: u32, is_tolerant: bool) -> Self {
        let ranks = vec![Rank::default(); size as usize];
        let toll = is_tolerant.then(Toll::default);
        Self {
            ranks,
            most_joins: 0,
            retired: Vec::new(),
            toll,
            cause: None,
            lost: None,
            is_echo: false,
            is_hopeless: false,
        }
    }

    pub fn cause(&self) -> Option<&Cause> {
        self.cause.as_ref()
    }

    /// Whether the remaining ranks must be ended. That waits for a lost rank's status, which it would overwrite.
    pub fn is_hopeless(&self) -> bool {
        self.is_hopeless && self.lost.is_none()
    }

    pub fn fail(&mut self, cause: Cause) {
        self.cause.get_or_insert(cause);
        self.is_hopeless = true;
    }

    pub fn aborted(&mut self, rank: u32, code: i32, reason: &str) {
        let is_echo = code == ErrorClass::ProcFailed as i32;
        if !is_echo {
            self.forget_echo();
        }
        self.is_echo |= is_echo && self.cause.is_none();
        self.fail(Cause::new(keel_bootstrap::abort_status(code), format!("rank {rank}: {reason}")));
    }

    fn forget_echo(&mut self) {
        if std::mem::take(&mut self.is_echo) {
            self.cause = None;
        }
    }

    pub fn joined(&mut self, rank: u32) {
        let rank = &mut self.ranks[rank as usize];
        *rank = Rank { joins: rank.joins + 1, is_in_mpi: true, ..*rank };
        if rank.joins > self.most_joins {
            self.most_joins = rank.joins;
            std::mem::take(&mut self.retired).into_iter().for_each(|rank| self.miss(rank));
        }
    }

    pub fn finalized(&mut self, rank: u32) {
        self.ranks[rank as usize].is_in_mpi = false;
        self.toll.iter_mut().for_each(|toll| toll.pardon(rank));
    }

    /// Whether a rank must be killed because the accuser has lost it.
    pub fn condemns(&mut self, rank: u32, accuser: u32) -> bool {
        let is_condemned = self.toll.as_mut().is_some_and(|toll| toll.condemns(rank, accuser));
        if !self.ranks[rank as usize].is_in_mpi {
            self.finalized(rank);
        }
        is_condemned
    }

    /// Peers may fail over a rank's death before its exit status arrives, so the loss keeps the first place for it.
    pub fn lost(&mut self, rank: u32) {
        if let Some(toll) = &mut self.toll {
            return toll.add(rank);
        }
        self.forget_echo();
        if self.cause.is_none() {
            self.lost = Some(rank);
            self.fail(Cause::unfinalized(rank));
        }
    }

    /// The hosts of these runs of ranks are gone, and no more will be heard of how those ended.
    pub fn severed(&mut self, ranks: &[(u32, u32)], reason: String) {
        if let Some(toll) = &mut self.toll {
            let all = ranks.iter().flat_map(|&(first, count)| first..first + count);
            all.filter(|&rank| !self.ranks[rank as usize].has_ended).for_each(|rank| toll.add(rank));
            return toll.explain(Cause::new(1, format!("{reason}\n  it takes with it {}", describe_runs(ranks))));
        }
        self.forget_echo();
        let is_among = |lost: &mut u32| ranks.iter().any(|&(first, count)| (first..first + count).contains(lost));
        if self.lost.take_if(is_among).is_some() {
            self.cause = None;
        }
        self.fail(Cause::new(1, reason));
    }

    pub fn ended(&mut self, rank: u32, how: Ending) {
        self.ranks[rank as usize].has_ended = true;
        let Rank { joins, is_in_mpi, .. } = self.ranks[rank as usize];
        let cause = match how {
            Ending::Exited { code: 0 } if !is_in_mpi => None,
            Ending::Exited { code: 0 } | Ending::Vanished => Some(Cause::unfinalized(rank)),
            Ending::Exited { code } => {
                let when = if is_in_mpi { " without calling MPI_Finalize" } else { "" };
                Some(Cause::new(code as u8, format!("rank {rank} exited with status {code}{when}")))
            }
            Ending::Killed { signal } => {
                Some(Cause::new(128 + signal as u8, format!("rank {rank} was killed by {}", signals::describe(signal))))
            }
        };
        let is_first = self.lost.take_if(|lost| *lost == rank).is_some();
        if let Some(cause) = cause {
            let has_died = is_in_mpi || joins == 0 || matches!(how, Ending::Killed { .. });
            // Those that go once the job is being ended are no casualties.
            if let Some(toll) = self.toll.as_mut().filter(|toll| toll.has(rank) || has_died && !self.is_hopeless) {
                toll.add(rank);
                return toll.explain(cause);
            }
            self.cause.take_if(|_| is_first);
            self.cause.get_or_insert(cause);
            // Nobody waits for a rank that has finalized, so the others may finish their work.
            self.is_hopeless |= is_in_mpi || joins == 0;
        }
        if joins < self.most_joins { self.miss(rank) } else { self.retired.push(rank) }
    }

    /// At the job's end. Deaths are forgiven only in an MPI job that some rank has lived through.
    pub fn look_for_survivor(&mut self) {
        let Some((toll, status)) = self.toll.as_ref().and_then(|toll| Some((toll, toll.first_status()?))) else {
            return;
        };
        if toll.count() == self.ranks.len() {
            self.fail(Cause::new(status, "no rank has survived"));
        } else if self.most_joins == 0 {
            self.fail(Cause::silent(status));
        }
    }

    fn miss(&mut self, rank: u32) {
        let cause = Cause::new(1, format!("rank {rank} exited without calling MPI_Init, which other ranks did call"));
        match &mut self.toll {
            Some(toll) if !self.is_hopeless => {
                toll.add(rank);
                toll.explain(cause);
            }
            _ => self.fail(cause),
        }
    }
}

fn describe_runs(runs: &[(u32, u32)]) -> String {
    let describe = |&(first, count): &(u32, u32)| match count {
        1 => first.to_string(),
        _ => format!("{first}-{}", first + count - 1),
    };
    let noun = if let [(_, 1)] = runs { "rank" } else { "ranks" };
    format!("{noun} {}", runs.iter().map(describe).collect::<Vec<_>>().join(", "))
}
