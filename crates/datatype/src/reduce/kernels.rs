//! The loops of the element-wise reductions, each compiled for every vector width and chosen at run time.
//!
//! A kernel takes a length in bytes, so that types with the same arithmetic share one: a complex sum is a real sum, and
//! bitwise operations work on bytes. No alignment is assumed, and results do not depend on the vector width.

use super::Operator;
use super::number::{self, Number, with_number};
use crate::named::{Element, Family, Format};

/// Sets `out` to `left op right` over `len` bytes. `out` is one of the two, or overlaps neither.
pub(super) type Kernel = unsafe fn(left: *const u8, right: *const u8, out: *mut u8, len: usize);

/// The vector instructions that a kernel may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Vectors {
    /// What every CPU of the architecture has: SSE2 or NEON.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Vectors {
    /// The widest that this CPU has.
    #[inline]
    pub(super) fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
                return Self::Avx512;
            }
            if has!("avx2") {
                return Self::Avx2;
            }
        }
        Self::Baseline
    }

    fn kernel<T: Copy, F: Combine<T>>(self) -> Kernel {
        match self {
            Self::Baseline => combine::<T, F>,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => combine_avx2::<T, F>,
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => combine_avx512::<T, F>,
        }
    }
}

#[inline(always)]
unsafe fn combine<T: Copy, F: Combine<T>>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
    let (left, right, out) = (left.cast::<T>(), right.cast::<T>(), out.cast::<T>());
    let each = |left: *const T, right: *const T| {
        for index in 0..len / size_of::<T>() {
            // SAFETY: all three hold `len` bytes, by the contract of `Kernel`.
            unsafe {
                let result = F::combine(left.add(index).read_unaligned(), right.add(index).read_unaligned());
                out.add(index).write_unaligned(result);
            }
        }
    };
    // The compiler's own overlap check would send an update in place to its scalar loop, so each gets its own loop.
    if right == out {
        each(left, out)
    } else if left == out {
        each(out, right)
    } else {
        each(left, right)
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn combine_avx2<T: Copy, F: Combine<T>>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
    // SAFETY: the same contract.
    unsafe { combine::<T, F>(left, right, out, len) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512dq,avx512vl")]
unsafe fn combine_avx512<T: Copy, F: Combine<T>>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
    // SAFETY: the same contract.
    unsafe { combine::<T, F>(left, right, out, len) }
}

/// An integer read as a truth value: anything but zero is true.
trait Truth: Copy + PartialEq + From<bool> {
    #[inline(always)]
    fn is_true(self) -> bool {
        self != Self::from(false)
    }
}

impl<T: Copy + PartialEq + From<bool>> Truth for T {}

trait Combine<T> {
    fn combine(left: T, right: T) -> T;
}

macro_rules! operations {
    ($($name:ident$(<$number:ident: $bound:path>)?($left:ident, $right:ident: $operand:ty) = $result:expr;)+) => {$(
        struct $name;

        impl$(<$number: $bound>)? Combine<$operand> for $name {
            #[inline(always)]
            fn combine($left: $operand, $right: $operand) -> $operand {
                $result
            }
        }
    )+};
}

operations! {
    Sum<T: Number>(a, b: T) = a.plus(b);
    Product<T: Number>(a, b: T) = a.times(b);
    Min<T: Number>(a, b: T) = if a.less(b) { a } else { b };
    Max<T: Number>(a, b: T) = if b.less(a) { a } else { b };
    ComplexProduct<T: Number>(a, b: [T; 2]) =
        [a[0].times(b[0]).minus(a[1].times(b[1])), a[0].times(b[1]).plus(a[1].times(b[0]))];
    And<T: Truth>(a, b: T) = T::from(a.is_true() & b.is_true());
    Or<T: Truth>(a, b: T) = T::from(a.is_true() | b.is_true());
    Xor<T: Truth>(a, b: T) = T::from(a.is_true() ^ b.is_true());
    BitAnd(a, b: u8) = a & b;
    BitOr(a, b: u8) = a | b;
    BitXor(a, b: u8) = a ^ b;
}

/// The kernel of an element-wise operator, if it is defined for the element.
pub(super) fn select(operator: Operator, element: Element, vectors: Vectors) -> Option<Kernel> {
    use Family::*;
    let Element { family, format, .. } = element;
    let integer = matches!(family, CInteger | FortranInteger);
    let (ordered, bits) = (integer || family == Floating, integer || family == Byte);
    let truth = matches!(family, CInteger | Logical);
    Some(match operator {
        Operator::Sum if ordered || family == Complex => with_number!(format, |T| vectors.kernel::<T, Sum>()),
        Operator::Product if ordered => with_number!(format, |T| vectors.kernel::<T, Product>()),
        Operator::Product if family == Complex => with_number!(format, T, vectors.kernel::<[T; 2], ComplexProduct>(), [
            Real(2) => number::Binary16, Real(4) => f32, Real(8) => f64, LongDouble => number::LongDouble,
            _ => number::Binary128
        ]),
        Operator::Min if ordered => with_number!(format, |T| vectors.kernel::<T, Min>()),
        Operator::Max if ordered => with_number!(format, |T| vectors.kernel::<T, Max>()),
        Operator::And if truth => logical::<And>(format, vectors),
        Operator::Or if truth => logical::<Or>(format, vectors),
        Operator::Xor if truth => logical::<Xor>(format, vectors),
        Operator::BitAnd if bits => vectors.kernel::<u8, BitAnd>(),
        Operator::BitOr if bits => vectors.kernel::<u8, BitOr>(),
        Operator::BitXor if bits => vectors.kernel::<u8, BitXor>(),
        _ => return None,
    })
}

fn logical<F>(format: Format, vectors: Vectors) -> Kernel
where
    F: Combine<u8> + Combine<u16> + Combine<u32> + Combine<u64> + Combine<u128>,
{
    match format.size() {
        1 => vectors.kernel::<u8, F>(),
        2 => vectors.kernel::<u16, F>(),
        4 => vectors.kernel::<u32, F>(),
        8 => vectors.kernel::<u64, F>(),
        _ => vectors.kernel::<u128, F>(),
    }
}
