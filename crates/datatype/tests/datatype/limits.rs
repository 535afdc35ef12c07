//! Datatypes that are huge, deep or impossible.

use crate::{buffer_in, named, packed_range};
use keel_base::ErrorClass;
use keel_datatype::{Block, Datatype, Distribution, MAX_NESTING, Named, Order, Recipe, Share, Unit};

fn at(displacement: isize, item: &Datatype) -> (Block, Datatype) {
    (Block { length: 1, displacement }, item.clone())
}

#[test]
fn a_terabyte_is_described_and_sought_without_being_spelled_out() {
    let item = named(Named::ShortInt);
    let same_place = Recipe::Vector { count: 1 << 40, length: 1, stride: 0, unit: Unit::Bytes, item };
    let datatype = Datatype::new(same_place).unwrap();
    assert_eq!((datatype.size(), datatype.elements_in((6 << 39) + 2)), (6 << 40, Some((2 << 39) + 1)));
    let mut memory = [1, 2, 0, 0, 3, 4, 5, 6];
    assert_eq!(packed_range(&buffer_in(&mut memory, 0, 1, &datatype), (6 << 40) - 8, 8), [5, 6, 1, 2, 3, 4, 5, 6]);
}

#[test]
fn shared_ingredients_are_not_copied() {
    let double = |item, _| Datatype::new(Recipe::Struct(vec![at(0, &item), at(0, &item)])).unwrap();
    let datatype = (0..50).fold(named(Named::ShortInt), double);
    assert_eq!(datatype.elements_in((6 << 50) - 4), Some((2 << 50) - 1));
    let mut memory = [1, 2, 0, 0, 3, 4, 5, 6];
    assert_eq!(packed_range(&buffer_in(&mut memory, 0, 1, &datatype), (6 << 49) - 1, 3), [6, 1, 2]);
}

#[test]
fn the_deepest_type_works_and_a_deeper_one_is_refused() {
    let byte = named(Named::Byte);
    let grow =
        |item: &Datatype, level: usize| Datatype::new(Recipe::Struct(vec![at(0, item), at(2 * level as isize, &byte)]));
    let deepest = (1..=MAX_NESTING).fold(named(Named::Char), |item, level| grow(&item, level).unwrap());

    let mut memory: Vec<u8> = (0..=2 * MAX_NESTING).map(|place| (place % 251) as u8).collect();
    let expected: Vec<u8> = memory.iter().copied().step_by(2).collect();
    let buffer = buffer_in(&mut memory, 0, 1, &deepest);
    assert_eq!(packed_range(&buffer, 0, buffer.len()), expected);
    let mut external = vec![0; buffer.len()];
    deepest.pack_external(&buffer, &mut external).unwrap();
    assert_eq!(external, expected);

    let error = grow(&deepest, MAX_NESTING + 1).unwrap_err();
    assert!(error.class() == ErrorClass::Type && error.to_string().contains(&MAX_NESTING.to_string()));
}

#[test]
fn an_empty_block_may_be_anywhere() {
    let blocks = vec![Block { length: 0, displacement: isize::MAX }, Block { length: 1, displacement: 2 }];
    let datatype = Datatype::new(Recipe::Indexed { blocks, unit: Unit::Items, item: named(Named::Int) }).unwrap();
    assert_eq!((datatype.lower_bound(), datatype.extent()), (8, 4));
}

#[test]
fn overflow_is_refused() {
    let (int, far) = (|| named(Named::Int), isize::MAX - 2);
    let huge = Share { size: 1 << 32, distribution: Distribution::Cyclic, block: None, processes: 1 };
    for recipe in [
        Recipe::Contiguous { count: 1 << 61, item: int() },
        Recipe::Vector { count: 1 << 31, length: 1 << 31, stride: 0, unit: Unit::Items, item: int() },
        Recipe::Vector { count: 2, length: 1, stride: 1 << 62, unit: Unit::Items, item: int() },
        Recipe::Vector { count: 4, length: 1, stride: -1 << 62, unit: Unit::Bytes, item: int() },
        Recipe::Struct(vec![at(far, &int())]),
        Recipe::Struct(vec![at(-far, &int()), at(far / 2, &int())]),
        Recipe::Resized { lower_bound: far, extent: 4, item: int() },
        Recipe::Darray { processes: 1, rank: 0, shares: vec![huge; 2], order: Order::C, item: int() },
    ] {
        assert!(Datatype::new(recipe).unwrap_err().to_string().contains("overflow"));
    }
    assert_eq!(int().span(1 << 61), None);
}

#[test]
fn a_typical_run_is_found_without_a_walk_over_all() {
    let int = named(Named::Int);
    let vector = |count, length| Recipe::Vector { count, length, stride: 0, unit: Unit::Bytes, item: int.clone() };
    let blocks = [(1, 0), (5, 8)].map(|(length, displacement)| Block { length, displacement }).into();
    let most_of_it = Datatype::new(vector(1 << 30, 3)).unwrap();
    for (recipe, run) in [
        (vector(1 << 40, 2), 8),
        (Recipe::IndexedBlock { length: 4, displacements: vec![9, 0, 20], unit: Unit::Items, item: int.clone() }, 16),
        (Recipe::Indexed { blocks, unit: Unit::Items, item: int.clone() }, 12),
        (Recipe::Struct(vec![at(40, &int), at(0, &most_of_it), at(60, &int)]), 12),
        (Recipe::Contiguous { count: 20, item: int.clone() }, 80),
    ] {
        assert_eq!(buffer_in(&mut [0; 100], 0, 1, &Datatype::new(recipe).unwrap()).typical_run(), run);
    }
}
