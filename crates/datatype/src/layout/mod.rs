//! Where the bytes of a datatype lie, as a tree whose size follows the constructors' arguments, never their counts.
//!
//! Every node knows its packed size, so any packed offset is found by one division or binary search a level. Only a
//! root can be empty. Displacements wrap: a partial sum may overflow, but the bounds show that the total does not.

mod copy;
mod join;
mod outline;
mod runs;
mod walk;

pub(crate) use copy::{Direction, Pack, Unpack};
pub(crate) use join::Joiner;
pub use runs::Succession;
use std::sync::Arc;
pub(crate) use walk::array as move_array;

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    /// Added to every displacement below.
    origin: isize,
    size: usize,
    shape: Shape,
}

#[derive(Clone, Debug, Default)]
enum Shape {
    /// Consecutive bytes.
    #[default]
    Run,
    /// Two or more copies of `item`.
    Strided { stride: isize, item: Arc<Layout> },
    /// Runs of one length at irregular displacements.
    Blocks { len: usize, displacements: Arc<[isize]> },
    /// Runs of differing lengths.
    Runs(Arc<[Run]>),
    /// Anything else: layouts in order, each with the packed offset at which it starts.
    Sequence(Arc<[(usize, Layout)]>),
}

#[derive(Clone, Copy, Debug)]
struct Run {
    displacement: isize,
    /// Its offset in the packed form of the list.
    start: usize,
    len: usize,
}

impl Layout {
    pub(crate) fn run(origin: isize, size: usize) -> Self {
        Self { origin, size, shape: Shape::Run }
    }

    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn is_run(&self) -> bool {
        matches!(self.shape, Shape::Run)
    }

    /// The length of a run that stands for the others.
    pub(crate) fn typical_run(&self) -> usize {
        match &self.shape {
            Shape::Run => self.size,
            Shape::Strided { item, .. } => item.typical_run(),
            Shape::Blocks { len, .. } => *len,
            Shape::Runs(runs) => self.size / runs.len(),
            Shape::Sequence(parts) => {
                parts[parts.partition_point(|(start, _)| *start <= self.size / 2) - 1].1.typical_run()
            }
        }
    }

    pub(crate) fn shifted(self, by: isize) -> Self {
        Self { origin: self.origin.wrapping_add(by), ..self }
    }

    /// `count` copies, `stride` bytes apart. The caller has checked that their size fits an `isize`.
    pub(crate) fn repeated(&self, count: usize, stride: isize) -> Self {
        let size = self.size * count;
        if size == 0 {
            return Self::default();
        }
        let continues_itself = match &self.shape {
            _ if count == 1 => true,
            Shape::Run => stride == self.size.cast_signed(),
            Shape::Strided { stride: step, item } => {
                step.checked_mul((self.size / item.size).cast_signed()) == Some(stride)
            }
            _ => false,
        };
        if continues_itself {
            Self { size, ..self.clone() }
        } else {
            Self { origin: 0, size, shape: Shape::Strided { stride, item: Arc::new(self.clone()) } }
        }
    }

    /// Its runs, if it is a leaf with no more than `limit`.
    fn few_runs(&self, limit: usize) -> Option<impl Iterator<Item = Run>> {
        let count = match &self.shape {
            Shape::Run => 1,
            Shape::Strided { item, .. } if item.is_run() => self.size / item.size,
            Shape::Blocks { displacements, .. } => displacements.len(),
            Shape::Runs(runs) => runs.len(),
            _ => return None,
        };
        let run = move |index: usize| {
            let nth = |displacement, len| Run { displacement, start: index * len, len };
            let run = match &self.shape {
                Shape::Strided { stride, item } => {
                    nth(stride.wrapping_mul(index.cast_signed()).wrapping_add(item.origin), item.size)
                }
                Shape::Blocks { len, displacements } => nth(displacements[index], *len),
                Shape::Runs(runs) => runs[index],
                _ => nth(0, self.size),
            };
            Run { displacement: run.displacement.wrapping_add(self.origin), ..run }
        };
        (count <= limit).then(|| (0..count).map(run))
    }
}
