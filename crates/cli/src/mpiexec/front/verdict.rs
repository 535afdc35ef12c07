//! Whether a job has failed, and the first cause. What follows from that cause is not reported.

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
}

pub struct Verdict {
    ranks: Vec<Rank>,
    most_joins: u32,
    /// Of the ranks that have ended, the one that joined least often: its joins and its number.
    least_joined: Option<(u32, u32)>,
    cause: Option<Cause>,
    /// The rank whose loss is the first cause, until its exit status is known.
    lost: Option<u32>,
    /// The cause is only a rank's abort over a peer's death, of which another host may yet tell.
    is_echo: bool,
    is_hopeless: bool,
}

impl Verdict {
    pub fn new(size: u32) -> Self {
        let ranks = vec![Rank::default(); size as usize];
        Self { ranks, most_joins: 0, least_joined: None, cause: None, lost: None, is_echo: false, is_hopeless: false }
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
        *rank = Rank { joins: rank.joins + 1, is_in_mpi: true };
        self.most_joins = self.most_joins.max(rank.joins);
        self.look_for_absentee();
    }

    pub fn finalized(&mut self, rank: u32) {
        self.ranks[rank as usize].is_in_mpi = false;
    }

    /// Peers may fail over a rank's death before its exit status arrives, so the loss keeps the first place for it.
    pub fn lost(&mut self, rank: u32) {
        self.forget_echo();
        if self.cause.is_none() {
            self.lost = Some(rank);
            self.fail(Cause::unfinalized(rank));
        }
    }

    /// The hosts of these runs of ranks are gone, and no more will be heard of how those ended.
    pub fn severed(&mut self, ranks: &[(u32, u32)], reason: String) {
        self.forget_echo();
        let is_among = |lost: &mut u32| ranks.iter().any(|&(first, count)| (first..first + count).contains(lost));
        if self.lost.take_if(is_among).is_some() {
            self.cause = None;
        }
        self.fail(Cause::new(1, reason));
    }

    pub fn ended(&mut self, rank: u32, how: Ending) {
        let Rank { joins, is_in_mpi } = self.ranks[rank as usize];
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
            self.cause.take_if(|_| is_first);
            self.cause.get_or_insert(cause);
            // Nobody waits for a rank that has finalized, so the others may finish their work.
            self.is_hopeless |= is_in_mpi || joins == 0;
        }
        self.least_joined = self.least_joined.into_iter().chain([(joins, rank)]).min();
        self.look_for_absentee();
    }

    fn look_for_absentee(&mut self) {
        if let Some((_, rank)) = self.least_joined.filter(|&(joins, _)| joins < self.most_joins) {
            self.fail(Cause::new(
                1,
                format!("rank {rank} exited without calling MPI_Init, which other ranks did call"),
            ));
        }
    }
}
