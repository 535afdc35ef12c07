//! Integers whose width differs between a call and its large-count twin.

use crate::constants::MPI_UNDEFINED;
use keel_base::{Result, error};
use std::ffi::c_int;
use std::fmt::Display;

/// One of `int`, `MPI_Aint` and `MPI_Count`.
pub trait Integer: Copy + Display + Ord + TryFrom<i128> + Send + Sync + 'static {
    /// `MPI_UNDEFINED`.
    const UNDEFINED: Self;

    /// The value, at full width.
    fn widen(self) -> i64;

    /// The value of the count called `name`, which must not be negative.
    #[inline]
    fn count(self, name: &str) -> Result<usize> {
        let count = self.widen();
        usize::try_from(count).map_err(move |_| error!(Count, "{name} is {count}, but must not be negative"))
    }

    /// `value` as the result called `name`, or an error if it does not fit.
    #[inline]
    fn narrow(value: impl TryInto<i128> + Display + Copy, name: &str) -> Result<Self> {
        fitted(value).ok_or_else(|| {
            error!(ValueTooLarge, "{name} would be {value}, which its type cannot hold; use the call that ends in _c")
        })
    }

    /// `value`, or `MPI_UNDEFINED` if it does not fit.
    #[inline]
    fn or_undefined(value: impl TryInto<i128>) -> Self {
        fitted(value).unwrap_or(Self::UNDEFINED)
    }
}

#[inline]
fn fitted<I: Integer>(value: impl TryInto<i128>) -> Option<I> {
    I::try_from(value.try_into().ok()?).ok()
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Integer for $type {
            const UNDEFINED: Self = MPI_UNDEFINED as Self;

            #[inline]
            fn widen(self) -> i64 {
                self as i64
            }
        }
    )*};
}

integers!(c_int, isize, i64);

/// `int`, and `MPI_Count` in the large-count twin.
pub trait Count: Integer {}
impl Count for c_int {}
impl Count for i64 {}

/// `int`, and `MPI_Aint` in the large-count twin.
pub trait Displacement: Integer {}
impl Displacement for c_int {}
impl Displacement for isize {}

/// `MPI_Aint`, and `MPI_Count` in the large-count twin.
pub trait Extent: Integer {}
impl Extent for isize {}
impl Extent for i64 {}
