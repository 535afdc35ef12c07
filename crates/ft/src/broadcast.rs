//! Reliable broadcast: if one survivor has the news, all get it.
//!
//! Whoever hears it first passes it to the ranks 1, 2, 4 and so on places further round the ring, which reaches everyone
//! in a logarithmic number of rounds. It also keeps its nearest live successor told, whoever that comes to be, so no
//! number of deaths can cut a survivor off.

/// One process's part in spreading one piece of news.
#[derive(Default)]
pub(crate) struct Broadcast {
    /// The successor that has been told.
    told: Option<usize>,
}

impl Broadcast {
    /// The ranks to tell now. To be asked when the news comes, and again after each death.
    pub fn audience(&mut self, rank: usize, size: usize, is_out: impl Fn(usize) -> bool) -> Vec<usize> {
        let after = |distance| (rank + distance) % size;
        let Some(successor) = (1..size).map(after).find(|&rank| !is_out(rank)) else { return Vec::new() };
        match self.told.replace(successor) {
            Some(told) if told == successor => Vec::new(),
            Some(_) => vec![successor],
            None => {
                let far = (1..usize::BITS).map(|power| 1 << power).take_while(|&distance| distance < size).map(after);
                std::iter::once(successor).chain(far.filter(|&rank| rank != successor && !is_out(rank))).collect()
            }
        }
    }
}
