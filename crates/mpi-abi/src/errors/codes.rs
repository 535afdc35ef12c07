//! Error classes, codes and strings. The standard allows these calls at any time.

use crate::constants::*;
use crate::frame::*;
use keel_runtime::error_codes;

#[export(MPI_Error_class, anytime)]
fn class(errorcode: c_int, errorclass: Out<c_int>) -> Result<()> {
    errorclass.set(error_codes::class_of(errorcode)?);
    Ok(())
}

#[export(MPI_Error_string, anytime)]
fn string(errorcode: c_int, string: TextOut, resultlen: Out<c_int>) -> Result<()> {
    resultlen.set(string.set(error_codes::text_of(errorcode)?, MPI_MAX_ERROR_STRING));
    Ok(())
}

#[export(MPI_Add_error_class, anytime)]
fn add_class(errorclass: Out<c_int>) -> Result<()> {
    errorclass.set(error_codes::add_class()?);
    Ok(())
}

#[export(MPI_Add_error_code, anytime)]
fn add_code(errorclass: c_int, errorcode: Out<c_int>) -> Result<()> {
    errorcode.set(error_codes::add_code(errorclass)?);
    Ok(())
}

#[export(MPI_Add_error_string, anytime)]
fn add_string(errorcode: c_int, string: &CStr) -> Result<()> {
    let (len, limit) = (string.count_bytes(), MPI_MAX_ERROR_STRING as usize);
    ensure!(len <= limit, Arg, "string has {len} characters, but MPI_MAX_ERROR_STRING is {limit}");
    error_codes::add_text(errorcode, string.to_bytes())
}

#[export(MPI_Remove_error_class, anytime)]
fn remove_class(errorclass: c_int) -> Result<()> {
    error_codes::remove_class(errorclass)
}

#[export(MPI_Remove_error_code, anytime)]
fn remove_code(errorcode: c_int) -> Result<()> {
    error_codes::remove_code(errorcode)
}

#[export(MPI_Remove_error_string, anytime)]
fn remove_string(errorcode: c_int) -> Result<()> {
    error_codes::remove_text(errorcode)
}
