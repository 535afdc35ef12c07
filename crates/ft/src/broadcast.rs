//! Reliable broadcast: if one survivor has the news, all get it.
//!
//! Whoever hears it first passes it to the ranks 1, 2, 4 and so on places back round the ring, which reaches everyone in a
//! logarithmic number of rounds. It also keeps its nearest live predecessor told, whoever that comes to be, so no number
//! of deaths can cut a survivor off. The news runs backwards because that is where the [`Detector`](crate::Detector)
//! looks: forwards, the notices of two deaths could each be stuck at the other's gap.

/// One process's part in spreading one piece of news.
#[derive(Default)]
pub(crate) struct Broadcast {
    /// The predecessor that has been told.
    told: Option<usize>,
}

impl Broadcast {
    /// The ranks to tell now. To be asked when the news comes, and again after each death.
    pub fn audience(&mut self, rank: usize, size: usize, is_out: impl Fn(usize) -> bool) -> Vec<usize> {
        let before = |distance| (rank + size - distance) % size;
        let Some(nearest) = (1..size).map(before).find(|&rank| !is_out(rank)) else { return Vec::new() };
        match self.told.replace(nearest) {
            Some(told) if told == nearest => Vec::new(),
            Some(_) => vec![nearest],
            None => {
                let far = (1..usize::BITS).map(|power| 1 << power).take_while(|&distance| distance < size).map(before);
                std::iter::once(nearest).chain(far.filter(|&rank| rank != nearest && !is_out(rank))).collect()
            }
        }
    }
}
