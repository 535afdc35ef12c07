//! Joins layouts into the simplest equal one: touching runs merge, and evenly spaced runs become a stride.

use super::{Layout, Run, Shape};

/// A part with this many runs or fewer is spelled out, so that they can merge with their neighbours.
const SPELLED_OUT: usize = 4;

/// Collects layouts in packed order. The caller has checked that their total size fits an `isize`.
#[derive(Default)]
pub(crate) struct Joiner {
    parts: Vec<(usize, Layout)>,
    /// The runs that follow `parts`.
    runs: Vec<Run>,
}

impl Joiner {
    pub(crate) fn push(&mut self, layout: Layout) {
        if layout.size == 0 {
            return;
        }
        if let Some(runs) = layout.few_runs(SPELLED_OUT) {
            return runs.for_each(|run| self.push_run(run));
        }
        self.close_runs();
        self.push_part(layout);
    }

    pub(crate) fn finish(mut self) -> Layout {
        self.close_runs();
        if self.parts.len() < 2 {
            return self.parts.pop().unwrap_or_default().1;
        }
        Layout { origin: 0, size: self.size_of_parts(), shape: Shape::Sequence(self.parts.into()) }
    }

    fn size_of_parts(&self) -> usize {
        self.parts.last().map_or(0, |(start, last)| start + last.size)
    }

    fn push_part(&mut self, layout: Layout) {
        self.parts.push((self.size_of_parts(), layout));
    }

    fn push_run(&mut self, run: Run) {
        match self.runs.last_mut() {
            Some(last) if last.displacement.wrapping_add_unsigned(last.len) == run.displacement => last.len += run.len,
            last => {
                let start = last.map_or(0, |last| last.start + last.len);
                self.runs.push(Run { start, ..run });
            }
        }
    }

    fn close_runs(&mut self) {
        let runs = std::mem::take(&mut self.runs);
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else { return };
        let (len, size) = (first.len, last.start + last.len);
        let mut steps = runs.windows(2).map(|pair| pair[1].displacement.wrapping_sub(pair[0].displacement));
        let stride = steps.next().unwrap_or(0);
        let layout = if runs.iter().any(|run| run.len != len) {
            Layout { origin: 0, size, shape: Shape::Runs(runs.into()) }
        } else if steps.all(|step| step == stride) {
            Layout::run(first.displacement, len).repeated(runs.len(), stride)
        } else {
            let displacements = runs.iter().map(|run| run.displacement).collect();
            Layout { origin: 0, size, shape: Shape::Blocks { len, displacements } }
        };
        self.push_part(layout);
    }
}
