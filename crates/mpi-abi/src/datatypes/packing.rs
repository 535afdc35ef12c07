//! Explicit packing. The native packed form is the bare data, as in a message, so it has no header.

use super::{Memory, Names, Type};
use crate::frame::*;
use keel_datatype::{Datatype, Named};
use std::slice;

const INPUT: &Names = &Names("inbuf", "incount", "datatype");
const OUTPUT: &Names = &Names("outbuf", "outcount", "datatype");
const PACKED_INPUT: &Names = &Names("inbuf", "insize", "");
const PACKED_OUTPUT: &Names = &Names("outbuf", "outsize", "");

/// Gives `work` the address of the `len` packed bytes at `position`, and moves `position` past them.
fn advance<I: Integer>(
    packed: Memory,
    size: I,
    position: InOut<I>,
    names: &Names,
    len: usize,
    work: impl FnOnce(*mut u8) -> Result<()>,
) -> Result<()> {
    let (size_name, start) = (names.1, position.get());
    let size = size.count(size_name)?;
    let Some(start) = usize::try_from(start.widen()).ok().filter(|&start| start <= size) else {
        return Err(error!(Arg, "position is {start}, outside the {size} bytes of {size_name}"));
    };
    ensure!(
        len <= size - start,
        Truncate,
        "{size_name} is {size}, but {len} bytes are needed from position {start} on"
    );
    if len > 0 {
        packed.ensure_holds(size, Datatype::named(Named::Packed), names)?;
        work(packed.address().wrapping_add(start))?;
    }
    position.set(I::narrow(start + len, "position")?);
    Ok(())
}

#[export(MPI_Pack, MPI_Pack_c)]
fn pack<C: Count>(
    inbuf: Memory,
    incount: C,
    datatype: Handle<Type>,
    outbuf: Memory,
    outsize: C,
    position: InOut<C>,
    _comm: &Comm,
) -> Result<()> {
    let data = inbuf.buffer(incount, datatype, INPUT)?;
    advance(outbuf, outsize, position, PACKED_OUTPUT, data.len(), |to| {
        // SAFETY: `advance` gives room for all of the data.
        unsafe { data.pack(0, to, data.len()) };
        Ok(())
    })
}

#[export(MPI_Unpack, MPI_Unpack_c)]
fn unpack<C: Count>(
    inbuf: Memory,
    insize: C,
    position: InOut<C>,
    outbuf: Memory,
    outcount: C,
    datatype: Handle<Type>,
    _comm: &Comm,
) -> Result<()> {
    let data = outbuf.buffer(outcount, datatype, OUTPUT)?;
    advance(inbuf, insize, position, PACKED_INPUT, data.len(), |from| {
        // SAFETY: `advance` gives bytes for all of the data.
        unsafe { data.unpack(0, from, data.len()) };
        Ok(())
    })
}

/// The size of `count` items, or `MPI_UNDEFINED` if `I` cannot hold it.
fn total<I: Integer>(count: impl Count, item_size: usize) -> Result<I> {
    Ok(count.count("incount")?.checked_mul(item_size).map_or(I::UNDEFINED, I::or_undefined))
}

#[export(MPI_Pack_size, MPI_Pack_size_c)]
fn pack_size<C: Count>(incount: C, datatype: &Type, _comm: &Comm, size: Out<C>) -> Result<()> {
    size.set(total(incount, datatype.datatype.size())?);
    Ok(())
}

fn ensure_external32(datarep: &CStr) -> Result<()> {
    ensure!(datarep == c"external32", UnsupportedDatarep, "datarep is {datarep:?}, but must be \"external32\"");
    Ok(())
}

#[export(MPI_Pack_external, MPI_Pack_external_c)]
fn pack_external<C: Count, E: Extent>(
    datarep: &CStr,
    inbuf: Memory,
    incount: C,
    datatype: Handle<Type>,
    outbuf: Memory,
    outsize: E,
    position: InOut<E>,
) -> Result<()> {
    ensure_external32(datarep)?;
    let (data, (count, item)) = (inbuf.buffer(incount, datatype, INPUT)?, inbuf.items(incount, datatype, INPUT)?);
    let len = count * item.external_size();
    advance(outbuf, outsize, position, PACKED_OUTPUT, len, |to| {
        // SAFETY: `advance` gives `len` bytes of the caller's, which no other argument may overlap.
        item.pack_external(&data, unsafe { slice::from_raw_parts_mut(to, len) })
    })
}

#[export(MPI_Unpack_external, MPI_Unpack_external_c)]
fn unpack_external<C: Count, E: Extent>(
    datarep: &CStr,
    inbuf: Memory,
    insize: E,
    position: InOut<E>,
    outbuf: Memory,
    outcount: C,
    datatype: Handle<Type>,
) -> Result<()> {
    ensure_external32(datarep)?;
    let (data, (count, item)) = (outbuf.buffer(outcount, datatype, OUTPUT)?, outbuf.items(outcount, datatype, OUTPUT)?);
    let len = count * item.external_size();
    advance(inbuf, insize, position, PACKED_INPUT, len, |from| {
        // SAFETY: `advance` gives `len` bytes of the caller's, which no other argument may overlap.
        item.unpack_external(&data, unsafe { slice::from_raw_parts(from, len) })
    })
}

#[export(MPI_Pack_external_size, MPI_Pack_external_size_c)]
fn pack_external_size<C: Count, E: Extent>(datarep: &CStr, incount: C, datatype: &Type, size: Out<E>) -> Result<()> {
    ensure_external32(datarep)?;
    size.set(total(incount, datatype.datatype.external_size())?);
    Ok(())
}
