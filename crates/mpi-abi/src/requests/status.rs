//! The fields of a status. Its counts are with the datatypes.

use crate::frame::*;

#[export(MPI_Status_get_source)]
fn get_source(status: &Status, source: Out<c_int>) -> Result<()> {
    source.set(status.source);
    Ok(())
}

#[export(MPI_Status_set_source)]
fn set_source(status: &mut Status, source: c_int) -> Result<()> {
    status.source = source;
    Ok(())
}

#[export(MPI_Status_get_tag)]
fn get_tag(status: &Status, tag: Out<c_int>) -> Result<()> {
    tag.set(status.tag);
    Ok(())
}

#[export(MPI_Status_set_tag)]
fn set_tag(status: &mut Status, tag: c_int) -> Result<()> {
    status.tag = tag;
    Ok(())
}

#[export(MPI_Status_get_error)]
fn get_error(status: &Status, error: Out<c_int>) -> Result<()> {
    error.set(status.error);
    Ok(())
}

#[export(MPI_Status_set_error)]
fn set_error(status: &mut Status, error: c_int) -> Result<()> {
    status.error = error;
    Ok(())
}

#[export(MPI_Test_cancelled)]
fn test_cancelled(status: &Status, flag: Out<c_int>) -> Result<()> {
    flag.set_flag(status.cancelled());
    Ok(())
}

#[export(MPI_Status_set_cancelled)]
fn set_cancelled(status: &mut Status, flag: c_int) -> Result<()> {
    status.set_cancelled(flag != 0);
    Ok(())
}
