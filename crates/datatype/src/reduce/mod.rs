//! Reduction operations. An [`Op`] is bound to a datatype once, and the resulting [`Reducer`] cannot fail.

mod kernels;
mod locate;
mod number;

use crate::named::Meaning;
use crate::{Buffer, Datatype};
use keel_base::{Error, Result, error};
use kernels::{Kernel, Vectors};
use locate::Locator;
pub(crate) use number::LongDouble;
use std::sync::Arc;

/// The strictest alignment that a user's function may count on: that of the widest vectors.
const ALIGNMENT: usize = 64;

macro_rules! operators {
    ($($variant:ident = $code:literal, $name:literal, $domain:literal;)+) => {
        /// A predefined operation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Operator {
            $(#[doc = concat!("`", $name, "`")] $variant,)+
        }

        impl Operator {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            /// The value of its handle in the standard ABI.
            pub const fn code(self) -> usize {
                match self {
                    $(Self::$variant => $code,)+
                }
            }

            /// Its name in C.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            const fn domain(self) -> &'static str {
                match self {
                    $(Self::$variant => $domain,)+
                }
            }
        }
    };
}

operators! {
    Sum = 33, "MPI_SUM", "predefined integer, real and complex types";
    Min = 34, "MPI_MIN", "predefined integer and real types";
    Max = 35, "MPI_MAX", "predefined integer and real types";
    Product = 36, "MPI_PROD", "predefined integer, real and complex types";
    BitAnd = 40, "MPI_BAND", "predefined integer types and MPI_BYTE";
    BitOr = 41, "MPI_BOR", "predefined integer types and MPI_BYTE";
    BitXor = 42, "MPI_BXOR", "predefined integer types and MPI_BYTE";
    And = 48, "MPI_LAND", "predefined C integer and logical types";
    Or = 49, "MPI_LOR", "predefined C integer and logical types";
    Xor = 50, "MPI_LXOR", "predefined C integer and logical types";
    MinLoc = 56, "MPI_MINLOC", "pair types such as MPI_DOUBLE_INT";
    MaxLoc = 57, "MPI_MAXLOC", "pair types such as MPI_DOUBLE_INT";
    Replace = 60, "MPI_REPLACE", "one-sided accumulation only";
    NoOp = 61, "MPI_NO_OP", "one-sided accumulation only";
}

/// A user's operation on one datatype. It is called with the addresses of `input` and `inout` and a count of items.
pub type UserFunction = Arc<dyn Fn(*const u8, *mut u8, usize) + Send + Sync>;

/// A reduction operation.
#[derive(Clone)]
pub enum Op {
    /// One of the standard's.
    Predefined(Operator),
    /// One of the user's.
    User {
        /// Sets `inout` to `input op inout`.
        function: UserFunction,
        /// Whether operands may be swapped.
        commutative: bool,
    },
}

impl Op {
    /// Whether operands may be swapped.
    #[inline]
    pub fn is_commutative(&self) -> bool {
        match *self {
            Self::Predefined(operator) => !matches!(operator, Operator::Replace | Operator::NoOp),
            Self::User { commutative, .. } => commutative,
        }
    }

    /// Picks the code that applies this operation to `datatype`. Fails if the standard does not define it there.
    #[inline]
    pub fn bind(&self, datatype: &Datatype) -> Result<Reducer> {
        match *self {
            Self::Predefined(operator) => {
                operator.method(datatype).map(Reducer).ok_or_else(|| operator.undefined_for(datatype))
            }
            Self::User { ref function, commutative } => Ok(Reducer(Method::User(UserMethod {
                function: function.clone(),
                commutative,
                datatype: datatype.clone(),
            }))),
        }
    }
}

impl Operator {
    #[inline]
    fn method(self, datatype: &Datatype) -> Option<Method> {
        match (self, datatype.meaning()?) {
            (_, Meaning::Single(element)) => Some(Method::Elementwise {
                kernel: kernels::select(self, element, Vectors::detect())?,
                size: element.size(),
            }),
            (Self::MinLoc, Meaning::Pair(value, index)) => Some(Method::Pairs(Locator::new::<false>(value, index))),
            (Self::MaxLoc, Meaning::Pair(value, index)) => Some(Method::Pairs(Locator::new::<true>(value, index))),
            (_, Meaning::Pair(..)) => None,
        }
    }

    #[cold]
    fn undefined_for(self, datatype: &Datatype) -> Error {
        error!(Op, "op is {}, which is defined for {}, but datatype is {datatype}", self.name(), self.domain())
    }
}

/// An operation bound to a datatype. Its operands are arrays of that type, in the type's own layout.
#[derive(Clone)]
pub struct Reducer(Method);

#[derive(Clone)]
enum Method {
    Elementwise { kernel: Kernel, size: usize },
    Pairs(Locator),
    User(UserMethod),
}

impl Reducer {
    /// Whether operands may be swapped.
    #[inline]
    pub fn is_commutative(&self) -> bool {
        !matches!(self.0, Method::User(UserMethod { commutative: false, .. }))
    }

    /// Whether applying it runs the user's code, which may call MPI.
    #[inline]
    pub fn is_user_defined(&self) -> bool {
        matches!(self.0, Method::User(_))
    }

    /// Sets `inout` to `input op inout`.
    ///
    /// # Safety
    /// Both hold `count` items and do not overlap, and `inout` is writable.
    #[inline]
    pub unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.apply_into(input, inout, inout, count) }
    }

    /// Sets `out` to `left op right`.
    ///
    /// # Safety
    /// All three hold `count` items, and `out` is writable. It is one of the other two, or overlaps neither.
    #[inline]
    pub unsafe fn apply_into(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        // SAFETY: the caller's promise; kernels were chosen for this CPU.
        unsafe {
            match &self.0 {
                Method::Elementwise { kernel, size } => kernel(left, right, out, count * size),
                Method::Pairs(locator) => locator.apply(left, right, out, count),
                Method::User(user) => user.apply_into(left, right, out, count),
            }
        }
    }
}

#[derive(Clone)]
struct UserMethod {
    function: UserFunction,
    commutative: bool,
    datatype: Datatype,
}

impl UserMethod {
    /// The user's function overwrites its right operand, so that operand is first moved to where it may be.
    unsafe fn apply_into(&self, left: *const u8, right: *const u8, out: *mut u8, count: usize) {
        // SAFETY: every address given to it holds `count` items.
        let items = |address: *const u8| unsafe { Buffer::new(address.cast_mut(), count, &self.datatype) };
        if out.cast_const() == right {
            (self.function)(left, out, count);
        } else if out.cast_const() != left {
            items(out).copy_from(&items(right));
            (self.function)(left, out, count);
        } else if self.commutative {
            (self.function)(right, out, count);
        } else {
            // User functions often assign whole structs, so the copy has room for padding, and is aligned like `out`.
            let span = self.datatype.span(count).expect("the operands exist");
            let margin = self.datatype.extent().unsigned_abs().min(span.len()) + ALIGNMENT;
            let mut room = Vec::<u8>::with_capacity(span.len() + 2 * margin);
            let copy = room.as_mut_ptr().wrapping_add(margin).wrapping_offset(span.start.wrapping_neg());
            let copy = copy.wrapping_sub(copy.addr().wrapping_sub(out.addr()) % ALIGNMENT);
            items(copy).copy_from(&items(right));
            (self.function)(left, copy, count);
            items(out).copy_from(&items(copy));
        }
    }
}

#[cfg(test)]
mod tests;
