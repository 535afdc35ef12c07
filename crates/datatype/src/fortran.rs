//! Choosing a predefined type as Fortran does: by size, or by decimal precision and exponent range.

use crate::Named;
use keel_base::{Result, ensure, error};

/// A kind of Fortran variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeClass {
    /// `LOGICAL`
    Logical,
    /// `INTEGER`
    Integer,
    /// `REAL`
    Real,
    /// `COMPLEX`
    Complex,
}

impl TypeClass {
    /// The type of this class that takes `size` bytes.
    pub fn of_size(self, size: usize) -> Option<Named> {
        use Named::*;
        let sized: &[Named] = match self {
            Self::Logical => &[Logical1, Logical2, Logical4, Logical8, Logical16],
            Self::Integer => &[Integer1, Integer2, Integer4, Integer8, Integer16],
            Self::Real => &[Real2, Real4, Real8, Real16],
            Self::Complex => &[Complex4, Complex8, Complex16, Complex32],
        };
        sized.iter().copied().find(|named| named.dense_size() == Some(size))
    }
}

/// The real and the complex type that `selected_real_kind` picks.
pub(crate) fn select_real(precision: Option<i32>, range: Option<i32>) -> Result<(Named, Named)> {
    ensure!(precision.is_some() || range.is_some(), Arg, "p and r are both MPI_UNDEFINED; give at least one");
    Ok(match (precision.unwrap_or(0), range.unwrap_or(0)) {
        (..=6, ..=37) => (Named::Real4, Named::Complex8),
        (..=15, ..=307) => (Named::Real8, Named::Complex16),
        (..=18, ..=4931) => (Named::LongDouble, Named::CLongDoubleComplex),
        (..=33, ..=4931) => (Named::Real16, Named::Complex32),
        (p, r) => return Err(error!(Arg, "p is {p} and r is {r}, but the widest real has p = 33 and r = 4931")),
    })
}

/// The type that `selected_int_kind` picks.
pub(crate) fn select_integer(range: i32) -> Result<Named> {
    Ok(match range {
        ..=2 => Named::Integer1,
        3..=4 => Named::Integer2,
        5..=9 => Named::Integer4,
        10..=18 => Named::Integer8,
        19..=38 => Named::Integer16,
        _ => return Err(error!(Arg, "r is {range}, but the widest integer has r = 38")),
    })
}
