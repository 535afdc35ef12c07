//! The operands of a reduction, and the partial result that its algorithms build up.

use crate::data::{Address, Span};
use crate::scratch::Scratch;
use crate::{Elements, Part};
use keel_datatype::Reducer;
use std::ops::Range;

/// A rank's input and output, and how elements are combined.
pub struct Reduction {
    input: Elements,
    output: Address,
    reducer: Reducer,
}

impl Reduction {
    /// Reduces `input` into `output`, in place if their addresses are equal.
    ///
    /// # Safety
    /// `reducer` is bound to the input's datatype. What [`Elements::new`] demands holds for as much as the standard has
    /// the collective write at `output` on this rank.
    #[inline]
    pub unsafe fn new(input: Elements, output: *mut u8, reducer: Reducer) -> Self {
        Self { input, output: Address(output), reducer }
    }

    #[inline]
    pub(crate) fn input(&self) -> Span<'_> {
        self.input.span()
    }

    #[inline]
    pub(crate) fn output(&self) -> Span<'_> {
        Span { address: self.output, ..self.input() }
    }

    /// Scratch space for a whole vector.
    #[inline]
    pub(crate) fn vector_in<'a>(&'a self, part: &Part<'_>, scratch: &'a mut Scratch) -> Span<'a> {
        scratch.elements(part, self.input().count, self.input().datatype)
    }

    pub(crate) fn is_commutative(&self) -> bool {
        self.reducer.is_commutative()
    }

    /// Whether it pays for each rank to reduce one share, and the operation allows it.
    #[inline]
    pub(crate) fn goes_by_shares(&self, part: &Part<'_>) -> bool {
        self.input().len() > part.tuning().reduce_small_share * part.size()
            && self.input().count >= part.size()
            && self.is_commutative()
    }
}

/// The reduction of the operands that a rank has met so far. It starts as the rank's input, which is only read, and
/// moves to its home with the first operand that it absorbs. That saves a copy.
pub(crate) struct Partial<'a> {
    reducer: &'a Reducer,
    value: Span<'a>,
    home: Span<'a>,
    spare: Span<'a>,
}

impl<'a> Partial<'a> {
    #[inline]
    pub fn new(part: &Part<'_>, of: &'a Reduction, input: Span<'a>, home: Span<'a>, spare: &'a mut Scratch) -> Self {
        Self { reducer: &of.reducer, value: input, home, spare: spare.elements(part, input.count, input.datatype) }
    }

    #[inline]
    pub fn value(&self) -> Span<'a> {
        self.value
    }

    /// Where the next operand is to be received.
    #[inline]
    pub fn landing(&self) -> Span<'a> {
        if self.is_home() || self.reducer.is_user_defined() { self.spare } else { self.home }
    }

    /// Combines the operand that has landed, which stands for ranks before or after those met so far.
    #[inline]
    pub fn absorb(&mut self, part: &Part<'_>, comes_before: bool) {
        let (left, right) = if comes_before { (self.landing(), self.value) } else { (self.value, self.landing()) };
        // A user's function can only overwrite its right operand, and swapping the two could change the result's bits.
        self.value = if self.reducer.is_user_defined() && !comes_before { right } else { self.home };
        if !part.has_failed() && self.value.count > 0 {
            // SAFETY: all three spans hold that many elements of the reducer's datatype, and are equal or disjoint.
            unsafe { self.reducer.apply_into(left.address.0, right.address.0, self.value.address.0, self.value.count) };
        }
        self.settle(part);
    }

    /// Receives an operand and combines it in rank order.
    pub async fn absorb_from(&mut self, part: &Part<'_>, peer: usize) {
        part.receive(self.landing().buffer(), peer).await;
        self.absorb(part, peer < part.rank());
    }

    /// Gives up all elements but these.
    pub fn narrow(&mut self, range: Range<usize>) {
        self.spare = self.spare.slice(0..range.len());
        self.value = self.value.slice(range.clone());
        self.home = self.home.slice(range);
    }

    /// Makes sure that the result is at home, even if there was no operand to absorb.
    #[inline(always)]
    pub fn settle(&mut self, part: &Part<'_>) {
        if !self.is_home() {
            part.copy(&self.value.buffer(), &self.home.buffer());
            self.value = self.home;
        }
    }

    #[inline]
    fn is_home(&self) -> bool {
        self.value.address == self.home.address
    }
}
