//! The arithmetic of every [`Format`](crate::named::Format). Integers wrap. Any bit pattern is a valid number.

use std::ops::{Add, Mul, Sub};

/// What reductions need of a number.
pub(crate) trait Number: Copy + Default {
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn less(self, other: Self) -> bool;
    fn equal(self, other: Self) -> bool;
}

macro_rules! native_numbers {
    ($($number:ty),+: $plus:ident, $minus:ident, $times:ident) => {$(
        impl Number for $number {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.$minus(other)
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.$times(other)
            }
            #[inline(always)]
            fn less(self, other: Self) -> bool {
                self < other
            }
            #[inline(always)]
            fn equal(self, other: Self) -> bool {
                self == other
            }
        }
    )+};
}

native_numbers!(i8, i16, i32, i64, i128, u8, u16, u32, u64: wrapping_add, wrapping_sub, wrapping_mul);
native_numbers!(f32, f64: add, sub, mul);

type Bytes = [u8; 16];

macro_rules! wide_number {
    ($(#[$doc:meta])* $number:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub(crate) struct $number(pub Bytes);

        impl Number for $number {
            wide_number!(@arithmetic $prefix, plus minus times);
            wide_number!(@comparison $prefix, less equal);
        }
    };
    (@arithmetic $prefix:literal, $($name:ident)+) => {$(
        fn $name(self, other: Self) -> Self {
            unsafe extern "C" {
                #[link_name = concat!($prefix, stringify!($name))]
                safe fn $name(left: &Bytes, right: &Bytes, out: &mut Bytes);
            }
            let mut result = Self::default();
            $name(&self.0, &other.0, &mut result.0);
            result
        }
    )+};
    (@comparison $prefix:literal, $($name:ident)+) => {$(
        fn $name(self, other: Self) -> bool {
            unsafe extern "C" {
                #[link_name = concat!($prefix, stringify!($name))]
                safe fn $name(left: &Bytes, right: &Bytes) -> bool;
            }
            $name(&self.0, &other.0)
        }
    )+};
}

wide_number!(
    /// C's `long double`.
    LongDouble,
    "keel_long_double_"
);
wide_number!(
    /// IEEE 754 quadruple precision.
    Binary128,
    "keel_binary128_"
);

unsafe extern "C" {
    safe fn keel_long_double_to_binary128(from: &Bytes, out: &mut Bytes);
    safe fn keel_long_double_from_binary128(from: &Bytes, out: &mut Bytes);
}

impl LongDouble {
    pub(crate) fn to_binary128(self) -> Bytes {
        let mut result = Bytes::default();
        keel_long_double_to_binary128(&self.0, &mut result);
        result
    }

    pub(crate) fn from_binary128(bytes: Bytes) -> Self {
        let mut result = Self::default();
        keel_long_double_from_binary128(&bytes, &mut result.0);
        result
    }
}

/// IEEE 754 half precision. Sums and products of two are exact in an `f64`, so each is rounded only once.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub(crate) struct Binary16(u16);

impl Binary16 {
    const SIGN: u16 = 0x8000;
    const INFINITY: u16 = 0x7c00;
    const NAN: u16 = 0x7e00;

    /// The value of the last bit of a number with this biased exponent, which is at least 1.
    fn step(exponent: u16) -> f64 {
        f64::from_bits((u64::from(exponent) + 1023 - 25) << 52)
    }

    fn widen(self) -> f64 {
        let (exponent, fraction) = (self.0 >> 10 & 0x1f, self.0 & 0x3ff);
        let magnitude = match (exponent, fraction) {
            (0, _) => f64::from(fraction) * Self::step(1),
            (0x1f, 0) => f64::INFINITY,
            (0x1f, _) => f64::NAN,
            _ => f64::from(0x400 | fraction) * Self::step(exponent),
        };
        if self.0 & Self::SIGN == 0 { magnitude } else { -magnitude }
    }

    fn round(value: f64) -> Self {
        let sign = if value.is_sign_negative() { Self::SIGN } else { 0 };
        let exponent = ((value.abs().to_bits() >> 52) as u16).saturating_sub(1023 - 15).max(1);
        Self(match exponent {
            _ if value.is_nan() => Self::NAN,
            0x1f.. => sign | Self::INFINITY,
            // The leading bit, and any carry from rounding, add themselves to the exponent.
            _ => sign | (((exponent - 1) << 10) + (value.abs() / Self::step(exponent)).round_ties_even() as u16),
        })
    }
}

impl Number for Binary16 {
    fn plus(self, other: Self) -> Self {
        Self::round(self.widen() + other.widen())
    }

    fn minus(self, other: Self) -> Self {
        Self::round(self.widen() - other.widen())
    }

    fn times(self, other: Self) -> Self {
        Self::round(self.widen() * other.widen())
    }

    fn less(self, other: Self) -> bool {
        self.widen() < other.widen()
    }

    fn equal(self, other: Self) -> bool {
        self.widen() == other.widen()
    }
}

/// Evaluates `$body` with `$number` naming the Rust type of a format.
macro_rules! with_number {
    ($format:expr, |$number:ident| $body:expr) => {
        with_number!($format, $number, $body, [
            Signed(1) => i8, Signed(2) => i16, Signed(4) => i32, Signed(8) => i64, Signed(_) => i128,
            Unsigned(1) => u8, Unsigned(2) => u16, Unsigned(4) => u32, Unsigned(_) => u64,
            Real(2) => number::Binary16, Real(4) => f32, Real(8) => f64, Real(_) => number::Binary128,
            LongDouble => number::LongDouble
        ])
    };
    ($format:expr, $number:ident, $body:expr, [$($pattern:pat => $type:ty),+]) => {{
        use $crate::named::Format::*;
        match $format {
            $($pattern => {
                type $number = $type;
                $body
            })+
        }
    }};
}
pub(super) use with_number;
