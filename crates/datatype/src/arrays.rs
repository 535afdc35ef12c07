//! Parts of multidimensional arrays: a rectangular slice, or one process's share of a distributed array.

use crate::Datatype;
use crate::geometry::Geometry;
use keel_base::{Result, ensure};

/// Which index of an array varies fastest in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last.
    C,
    /// The first.
    Fortran,
}

/// One dimension of a subarray.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    /// The length of the whole array.
    pub size: usize,
    /// The length of the part.
    pub subsize: usize,
    /// Where the part starts.
    pub start: usize,
}

/// How a dimension is dealt out to processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// Not at all.
    None,
    /// One block each.
    Block,
    /// Block by block, in turn.
    Cyclic,
}

/// One dimension of a distributed array.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// The length of the whole array.
    pub size: usize,
    /// How it is dealt out.
    pub distribution: Distribution,
    /// The length of a block, as the user gave it; `None` for the default.
    pub block: Option<i32>,
    /// The length of the process grid.
    pub processes: usize,
}

/// The indices taken from one dimension: blocks from `start` on, `period` apart, the last one cut at `size`.
pub(crate) struct Selection {
    size: usize,
    start: usize,
    block: usize,
    period: usize,
}

impl Selection {
    fn apply(&self, item: &Geometry, extent: isize) -> Option<Geometry> {
        let bytes = |items: usize| extent.checked_mul(items.try_into().ok()?);
        let available = self.size.saturating_sub(self.start);
        if available == 0 {
            return Geometry::default().resized(0, bytes(self.size)?);
        }
        let period = self.period.min(available);
        let (periods, rest) = (available / period, available % period);
        let whole = item.repeated(self.block.min(period), extent)?.repeated(periods, bytes(period)?);
        let last = item.repeated(self.block.min(rest), extent)?.shifted(bytes(periods * period)?);
        Geometry::joined([whole, last])?.shifted(bytes(self.start)?)?.resized(0, bytes(self.size)?)
    }
}

/// The selected items of an array of `item`, with the extent of the whole array.
pub(crate) fn select(mut selections: Vec<Selection>, order: Order, item: &Datatype) -> Option<Geometry> {
    if order == Order::C {
        selections.reverse();
    }
    selections
        .iter()
        .try_fold(item.geometry().clone(), |inner, selection| selection.apply(&inner, inner.bounds.outer()?.len()?))
}

pub(crate) fn subarray(slices: &[Slice]) -> Result<Vec<Selection>> {
    ensure!(!slices.is_empty(), Dims, "ndims is 0, but an array has at least one dimension");
    let select = |(axis, &Slice { size, subsize, start })| {
        ensure!(size > 0, Arg, "array_of_sizes[{axis}] is 0, but must be positive");
        ensure!(subsize <= size, Arg, "array_of_subsizes[{axis}] is {subsize}, more than the array's size of {size}");
        ensure!(
            start <= size - subsize,
            Arg,
            "array_of_starts[{axis}] is {start}, so {subsize} items run past the array's size of {size}"
        );
        Ok(Selection { size, start, block: subsize, period: size })
    };
    slices.iter().enumerate().map(select).collect()
}

pub(crate) fn darray(processes: usize, rank: usize, shares: &[Share]) -> Result<Vec<Selection>> {
    ensure!(!shares.is_empty(), Dims, "ndims is 0, but an array has at least one dimension");
    ensure!(rank < processes, Rank, "rank is {rank}, but size is {processes}");
    let grid = shares.iter().fold(1_usize, |grid, share| grid.saturating_mul(share.processes));
    ensure!(grid == processes, Arg, "array_of_psizes multiplies to {grid}, but size is {processes}");

    // The process grid is in row-major order, whatever the order of the array.
    let mut inner_grid = grid;
    let select = |(axis, share): (usize, &Share)| {
        inner_grid /= share.processes;
        let (coordinate, block) = (rank / inner_grid % share.processes, share.block_length(axis)?);
        let (start, period) = (block.saturating_mul(coordinate), block.saturating_mul(share.processes));
        Ok(Selection { size: share.size, start, block, period })
    };
    shares.iter().enumerate().map(select).collect()
}

impl Share {
    fn block_length(&self, axis: usize) -> Result<usize> {
        let Self { size, processes, .. } = *self;
        ensure!(size > 0, Arg, "array_of_gsizes[{axis}] is 0, but must be positive");
        let (default, least) = match self.distribution {
            Distribution::None => return Ok(size),
            Distribution::Block => (size.div_ceil(processes), size.div_ceil(processes)),
            Distribution::Cyclic => (1, 1),
        };
        let Some(given) = self.block else { return Ok(default) };
        let block = usize::try_from(given).unwrap_or(0);
        ensure!(
            block >= least,
            Arg,
            "array_of_dargs[{axis}] is {given}, but must be at least {least} for {size} items on {processes} processes"
        );
        Ok(block)
    }
}
