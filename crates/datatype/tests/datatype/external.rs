//! The types whose external32 form is more than their bytes reversed.

use crate::{buffer_in, named};
use keel_base::{ErrorClass, Result};
use keel_datatype::Named;

fn external(kind: Named, native: &[u8]) -> Result<Vec<u8>> {
    let (datatype, mut memory) = (named(kind), native.to_vec());
    let mut external = vec![0; datatype.external_size()];
    datatype.pack_external(&buffer_in(&mut memory, 0, 1, &datatype), &mut external)?;
    memory.fill(0x55);
    datatype.unpack_external(&buffer_in(&mut memory, 0, 1, &datatype), &external)?;
    assert_eq!(memory, native);
    Ok(external)
}

#[test]
fn narrowed_integers_keep_their_value() {
    assert_eq!(external(Named::Long, &(-2_i64).to_ne_bytes()).unwrap(), [0xff, 0xff, 0xff, 0xfe]);
    assert_eq!(external(Named::UnsignedLong, &0x8000_0001_u64.to_ne_bytes()).unwrap(), [0x80, 0, 0, 1]);
    assert_eq!(external(Named::Wchar, &0xfeff_u32.to_ne_bytes()).unwrap(), [0xfe, 0xff]);
}

#[test]
fn a_number_that_does_not_fit_is_an_error() {
    for (kind, value) in [(Named::Long, 1_i64 << 31), (Named::Long, -(1 << 31) - 1), (Named::UnsignedLong, -1)] {
        assert_eq!(external(kind, &value.to_ne_bytes()).unwrap_err().class(), ErrorClass::Conversion);
    }
}

#[test]
fn long_double_becomes_binary128() {
    // -(1 + 2^-63), which needs every bit of an x87 significand.
    let binary128: u128 = 0xbfff << 112 | 1 << 49;
    let native = if cfg!(target_arch = "x86_64") { 0xbfff << 64 | 1 << 63 | 1 } else { binary128 };
    assert_eq!(external(Named::LongDouble, &native.to_ne_bytes()).unwrap(), binary128.to_be_bytes());
}
