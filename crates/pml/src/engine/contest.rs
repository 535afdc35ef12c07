//! Choosing how a long message moves, by timing every way.
//!
//! Which is fastest depends on the size of the buffers' pages, on how far apart the two cores are, and on whether the
//! data is new. None of that can be asked for, and all of it can change. So one way holds the title for each peer and
//! size, and the others challenge it now and then.
//!
//! A single copy leaves lines of the program's buffers with the other core, which can cost the program more than the copy
//! has saved. So ways are ranked by the time from one message to the next. That may be mostly chance, so a way must also
//! move the message itself faster than a stream does.

use std::time::Instant;

/// The latest messages, which a way is judged by. Their median passes over an interruption.
const SAMPLES: usize = 3;
/// How many messages a challenger carries. The first ones find the caches as the last way left them.
const CHALLENGE: usize = 5;
/// The share of the time that challenges may waste, as far as the longest term allows.
const WASTE: f32 = 0.005;
/// How many messages the holder carries between challenges.
const TERM: std::ops::RangeInclusive<usize> = 16..=512;
/// A term may be longer if it has no more bytes than this, since the challengers of short messages lose by more.
const TERM_BYTES: usize = 512 << 20;
/// A single copy that takes this many times as long as when it won is challenged early.
const DECLINE: f32 = 1.5;
/// For how many messages it must do so. The peer's own challenges pass sooner, or the two would provoke each other.
const LASTING: usize = 2 * CHALLENGE + SAMPLES;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Way {
    #[default]
    Stream,
    /// The sender copies it all.
    Delegate,
    Fetch,
}

const WAYS: [Way; 3] = [Way::Stream, Way::Delegate, Way::Fetch];

/// Seconds a byte.
#[derive(Clone, Copy, Default)]
struct Cost {
    /// Of the message, less what it spent behind the previous one.
    transfer: f32,
    /// Since the end of the previous one.
    cycle: f32,
}

impl Cost {
    /// How many times `other` this is, by the measure where it does worse.
    fn over(self, other: Self) -> f32 {
        (self.transfer / other.transfer).max(self.cycle / other.cycle)
    }
}

/// What one way has carried since the last verdict.
#[derive(Default)]
struct Record {
    messages: usize,
    latest: [Cost; SAMPLES],
}

impl Record {
    fn cost(&self) -> Cost {
        let median = |mut all: [f32; SAMPLES]| *all.select_nth_unstable_by(SAMPLES / 2, f32::total_cmp).1;
        Cost { transfer: median(self.latest.map(|it| it.transfer)), cycle: median(self.latest.map(|it| it.cycle)) }
    }
}

#[derive(Default)]
pub(super) struct Contest {
    holder: Way,
    won_with: Cost,
    term: usize,
    /// For how many messages in a row the holder has been in decline.
    declining: usize,
    /// By way.
    records: [Record; WAYS.len()],
    last_end: Option<Instant>,
}

impl Contest {
    /// The way for the next message.
    pub fn way(&self) -> Way {
        self.way_that_owes_messages().unwrap_or(self.holder)
    }

    pub fn record(&mut self, way: Way, len: usize, start: Instant, end: Instant) {
        let last_end = self.last_end.replace(end).unwrap_or(start);
        let [transfer, cycle] = [last_end.max(start), last_end].map(|from| (end - from).as_secs_f32() / len as f32);
        let record = &mut self.records[way as usize];
        record.latest[record.messages % SAMPLES] = Cost { transfer, cycle };
        record.messages += 1;
        if way == self.holder && way != Way::Stream {
            self.declining = if record.cost().over(self.won_with) > DECLINE { self.declining + 1 } else { 0 };
        }
        if self.declining >= LASTING {
            self.term = 0;
        }
        if self.way_that_owes_messages().is_none() {
            self.judge(len);
        }
    }

    fn way_that_owes_messages(&self) -> Option<Way> {
        let due = |way| if way == self.holder { self.term.max(CHALLENGE) } else { CHALLENGE };
        [self.holder].into_iter().chain(WAYS).find(|&way| self.records[way as usize].messages < due(way))
    }

    /// The closer the result, the less the challenges cost and the sooner the next ones come.
    fn judge(&mut self, len: usize) {
        let costs = std::mem::take(&mut self.records).map(|record| record.cost());
        let cost = |way: Way| costs[way as usize];
        let fit = WAYS.into_iter().filter(|&way| cost(way).transfer <= cost(Way::Stream).transfer);
        self.holder = fit.min_by(|&a, &b| cost(a).cycle.total_cmp(&cost(b).cycle)).unwrap_or_default();
        (self.won_with, self.declining) = (cost(self.holder), 0);
        let margins: f32 = costs.iter().map(|cost| cost.over(self.won_with) - 1.).sum();
        let longest = (TERM_BYTES / len).max(*TERM.end());
        self.term = ((CHALLENGE as f32 * margins / WASTE) as usize).clamp(*TERM.start(), longest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    /// How many of `count` messages go each way. For each way, the microseconds of the program and of the message.
    fn carry(contest: &mut Contest, count: usize, micros: [[u64; 2]; 3]) -> [usize; 3] {
        let mut carried = [0; 3];
        for nth in 0..count {
            let way = contest.way();
            let [program, message] = micros[way as usize].map(Duration::from_micros);
            let start = contest.last_end.unwrap_or_else(Instant::now) + program;
            let interruption = Duration::from_micros(if nth.is_multiple_of(7) { 1000 } else { 0 });
            contest.record(way, 1 << 20, start, start + message + interruption);
            carried[way as usize] += 1;
        }
        carried
    }

    const OLD_DATA: [[u64; 2]; 3] = [[40, 40], [25, 25], [18, 18]];

    #[test]
    fn the_fastest_way_carries_nearly_everything_and_a_change_is_followed() {
        let mut contest = Contest::default();
        assert!(carry(&mut contest, 10_000, [[0, 24], [0, 70], [0, 38]])[Way::Stream as usize] > 9_700);
        assert!(carry(&mut contest, 10_000, [[0, 24], [0, 22], [0, 15]])[Way::Fetch as usize] > 9_200);
        assert!(carry(&mut contest, 10_000, [[0, 10], [0, 22], [0, 15]])[Way::Stream as usize] > 9_200);
    }

    #[test]
    fn a_way_that_slows_the_program_soon_loses_its_title() {
        let mut contest = Contest::default();
        assert_eq!(carry(&mut contest, 100, OLD_DATA), [5, 5, 90]);
        assert!(carry(&mut contest, 200, [[220, 40], [205, 28], [360, 25]])[Way::Delegate as usize] > 170);
    }

    #[test]
    fn the_challenges_of_the_peer_provoke_none() {
        let mut contest = Contest::default();
        carry(&mut contest, 100, OLD_DATA);
        assert_eq!(carry(&mut contest, 2 * CHALLENGE, [[60, 18]; 3]), [0, 0, 2 * CHALLENGE]);
        assert_eq!(carry(&mut contest, 100, OLD_DATA), [0, 0, 100]);
    }

    #[test]
    fn short_messages_are_challenged_less_often() {
        let term_for = |len| {
            let (mut contest, mut now) = (Contest::default(), Instant::now());
            while contest.term == 0 {
                let (way, start) = (contest.way(), now);
                now += Duration::from_micros(if way == Way::Stream { 5 } else { 20 });
                contest.record(way, len, start, now);
            }
            contest.term
        };
        assert_eq!([256 << 10, 1 << 20, 8 << 20].map(term_for), [2048, 512, 512]);
    }

    #[test]
    fn a_slower_copy_does_not_win_by_a_lucky_cycle() {
        let carried = carry(&mut Contest::default(), 500, [[10_000, 24], [9_000, 70], [9_500, 40]]);
        assert_eq!(carried, [490, 5, 5]);
    }
}
