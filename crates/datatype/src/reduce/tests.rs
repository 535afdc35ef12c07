//! Every kernel that this CPU can run agrees with scalar arithmetic, at any length, alignment and place for its result.

use super::Operator::{self, *};
use super::kernels::{Vectors, select};
use crate::Named;
use crate::named::Meaning;

const ALL_VECTORS: &[Vectors] = &[
    Vectors::Baseline,
    #[cfg(target_arch = "x86_64")]
    Vectors::Avx2,
    #[cfg(target_arch = "x86_64")]
    Vectors::Avx512,
];

/// `make` turns random bits into an operand.
fn check<T: Copy + PartialEq>(named: Named, operator: Operator, make: fn(u128) -> T, expected: fn(T, T) -> T) {
    let Meaning::Single(element) = named.meaning() else { panic!("{named:?} is a pair") };
    let mut state = 1_u128;
    let mut operand = |_| {
        state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
        make(if state >> 126 == 0 { 0 } else { state.rotate_left(61) })
    };
    for &vectors in ALL_VECTORS.iter().filter(|&&vectors| vectors <= Vectors::detect()) {
        let kernel = select(operator, element, vectors).unwrap();
        for (count, out) in [0, 1, 7, 33, 301].into_iter().flat_map(|count| (0..3).map(move |out| (count, out))) {
            // Three arrays at odd addresses, each followed by an element that must stay as it is.
            let mut values: Vec<T> = (0..3 * (count + 1)).map(&mut operand).collect();
            let mut memory = vec![0_u8; size_of_val(&values[..]) + 1];
            let start = memory[1..].as_mut_ptr().cast::<T>();
            // SAFETY: `memory` has room for all the values after its first byte, and this CPU has `vectors`.
            let results: Vec<T> = unsafe {
                values.iter().enumerate().for_each(|(index, &value)| start.add(index).write_unaligned(value));
                let array = |which: usize| start.add(which * (count + 1)).cast::<u8>();
                kernel(array(0), array(1), array(out), count * size_of::<T>());
                (0..values.len()).map(|index| start.add(index).read_unaligned()).collect()
            };
            for index in 0..count {
                values[out * (count + 1) + index] = expected(values[index], values[count + 1 + index]);
            }
            assert!(results == values, "{operator:?} on {count} of {named:?} with {vectors:?}, into array {out}");
        }
    }
}

macro_rules! check_each {
    ([$($named:ident: $type:ty),+], $make:expr, $operations:tt) => {$({
        type T = $type;
        check_each!(@one Named::$named, $make, $operations);
    })+};
    (@one $named:expr, $make:expr, {$($operator:ident: $expected:expr),+}) => {
        $(check::<T>($named, $operator, $make, $expected);)+
    };
}

#[test]
fn integers_wrap_and_compare_by_their_sign() {
    check_each!(
        [Int8: i8, Uint8: u8, Short: i16, Uint16: u16, Int: i32, Unsigned: u32, Long: i64, Uint64: u64,
         Integer16: i128],
        |bits| bits as T,
        {
            Sum: T::wrapping_add, Product: T::wrapping_mul, Min: T::min, Max: T::max,
            BitAnd: |a, b| a & b, BitOr: |a, b| a | b, BitXor: |a, b| a ^ b
        }
    );
}

#[test]
fn anything_but_zero_is_true() {
    check_each!([CBool: u8, Short: i16, Logical: i32, Uint64: u64, Logical16: i128], |bits| bits as T, {
        And: |a, b| T::from(a != 0 && b != 0),
        Or: |a, b| T::from(a != 0 || b != 0),
        Xor: |a, b| T::from((a != 0) != (b != 0))
    });
}

#[test]
fn reals_and_complex_numbers_round_as_scalars_do() {
    check_each!([Float: f32, Double: f64], |bits| bits as i32 as T / 7.0, {
        Sum: |a, b| a + b, Product: |a, b| a * b, Min: T::min, Max: T::max
    });
    check_each!(
        [CFloatComplex: [f32; 2], DoubleComplex: [f64; 2]],
        |bits| [bits as i16, (bits >> 16) as i16].map(|part| <T as IntoIterator>::Item::from(part) / 7.0),
        { Sum: |[a, b], [c, d]| [a + c, b + d], Product: |[a, b], [c, d]| [a * c - b * d, a * d + b * c] }
    );
}
