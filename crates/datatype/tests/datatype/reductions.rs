//! Which reductions are defined, and those whose arithmetic is the crate's own.

use crate::named;
use keel_base::ErrorClass;
use keel_datatype::{Datatype, Named, Op, Operator, Recipe};
use std::sync::Arc;

fn reduce<T: Copy>(operator: Operator, datatype: &Datatype, left: T, mut right: T) -> T {
    assert_eq!(size_of::<T>() as isize, datatype.extent());
    let reducer = Op::Predefined(operator).bind(datatype).unwrap();
    // SAFETY: each is one item.
    unsafe { reducer.apply((&raw const left).cast(), (&raw mut right).cast(), 1) };
    right
}

#[test]
fn each_family_has_the_operators_of_the_standard() {
    let allowed = |datatype: &Datatype| {
        let names = Operator::ALL.iter().filter_map(|&operator| match Op::Predefined(operator).bind(datatype) {
            Ok(_) => operator.name().strip_prefix("MPI_"),
            Err(error) => {
                assert!(error.class() == ErrorClass::Op && error.to_string().contains(operator.name()));
                None
            }
        });
        names.collect::<Vec<_>>().join(" ")
    };
    use Named::*;
    let families: [(&[Named], &str); 8] = [
        (&[Int, Char, Uint64, Aint], "SUM MIN MAX PROD BAND BOR BXOR LAND LOR LXOR"),
        (&[Integer, Integer16], "SUM MIN MAX PROD BAND BOR BXOR"),
        (&[Float, LongDouble, Real2, Real16], "SUM MIN MAX PROD"),
        (&[CFloatComplex, CxxLongDoubleComplex, Complex32], "SUM PROD"),
        (&[CBool, Logical, Logical16], "LAND LOR LXOR"),
        (&[Byte], "BAND BOR BXOR"),
        (&[DoubleInt, TwoReal], "MINLOC MAXLOC"),
        (&[Packed, Wchar, Character], ""),
    ];
    for (members, operators) in families {
        members.iter().for_each(|&member| assert_eq!(allowed(&named(member)), operators, "{member:?}"));
    }
    assert_eq!(allowed(&Datatype::new(Recipe::Dup(named(Double))).unwrap()), "SUM MIN MAX PROD");
    assert_eq!(allowed(&Datatype::new(Recipe::Contiguous { count: 2, item: named(Int) }).unwrap()), "");
}

#[test]
fn half_precision_rounds_to_nearest_even() {
    let half = named(Named::Real2);
    let (one, tiny, largest, infinity) = (0x3c00_u16, 1, 0x7bff, 0x7c00);
    for bits in (0..=infinity).chain(0x8000..=0x8000 | infinity) {
        assert_eq!(reduce(Operator::Product, &half, one, bits), bits);
    }
    let (half_a_step, sixteen) = (0x1000, 0x4c00);
    assert_eq!(reduce(Operator::Sum, &half, one, half_a_step), one);
    assert_eq!(reduce(Operator::Sum, &half, one + 1, half_a_step), one + 2);
    assert_eq!(reduce(Operator::Sum, &half, 0x3ff, tiny), 0x400);
    assert_eq!(reduce(Operator::Sum, &half, largest, sixteen - 1), largest);
    assert_eq!(reduce(Operator::Sum, &half, largest, sixteen), infinity);
    assert_eq!(reduce(Operator::Product, &half, tiny, tiny), 0);
    assert!(reduce(Operator::Product, &half, infinity, 0) & 0x7fff > infinity);
    assert_eq!(reduce(Operator::Min, &half, 0x8000 | one, tiny), 0x8000 | one);
}

#[test]
fn binary128_keeps_all_its_bits() {
    let power = |exponent: i32| ((0x3fff + exponent) as u128) << 112;
    let quad = named(Named::Real16);
    assert_eq!(reduce(Operator::Sum, &quad, power(0), power(-112)), power(0) + 1);
    assert_eq!(reduce(Operator::Max, &quad, power(0) + 1, power(0)), power(0) + 1);
    let i = [0, power(0)];
    assert_eq!(reduce(Operator::Product, &named(Named::Complex32), i, i), [1 << 127 | power(0), 0]);
}

#[test]
fn an_unnamed_pair_breaks_ties_by_index_and_keeps_its_padding() {
    let pair = Datatype::pair(&named(Named::SignedChar), &named(Named::Int16)).unwrap();
    let (low, high, high_first) = ([-5_i8, 7, 0, 1], [3, 8, 0, 2], [3, 9, -1, -1]);
    assert_eq!(reduce(Operator::MinLoc, &pair, low, high), [-5, 8, 0, 1]);
    assert_eq!(reduce(Operator::MaxLoc, &pair, low, high), high);
    assert_eq!(reduce(Operator::MinLoc, &pair, high_first, high), [3, 8, -1, -1]);
    assert_eq!(reduce(Operator::MaxLoc, &pair, high, high_first), high_first);
    assert!(Datatype::pair(&named(Named::Int), &named(Named::Double)).is_none());
}

#[test]
fn a_user_operation_keeps_its_operands_in_order_wherever_the_result_goes() {
    let spaced = Datatype::new(Recipe::Resized { lower_bound: 0, extent: 8, item: named(Named::Int) }).unwrap();
    let subtract = |input: *const u8, inout: *mut u8, count| {
        for index in (0..2 * count).step_by(2) {
            // SAFETY: both hold `count` items, and are aligned as the test's arrays are.
            unsafe {
                *inout.cast::<i32>().add(index) = *input.cast::<i32>().add(index) - *inout.cast::<i32>().add(index)
            };
        }
    };
    let reducer = Op::User { function: Arc::new(subtract), commutative: false }.bind(&spaced).unwrap();
    for out in 0..3 {
        let mut arrays = [[10, 0, 20], [1, 1, 2], [0, 2, 0]];
        let mut expected = arrays;
        expected[out] = [9, out as i32, 18];
        let addresses = arrays.each_mut().map(|array| array.as_mut_ptr().cast::<u8>());
        // SAFETY: each array holds two items.
        unsafe { reducer.apply_into(addresses[0], addresses[1], addresses[out], 2) };
        assert_eq!(arrays, expected);
    }
}
