//! Standard, synchronous and ready sends. A ready send is a standard one: knowing of the receive would save nothing.

use super::{BUF, Destination, persistent};
use crate::datatypes::{Memory, Type};
use crate::frame::*;
use crate::requests::report;
use keel_pml::{Mode, Request};

#[inline(always)]
fn start<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    dest: c_int,
    tag: c_int,
    comm: &Comm,
    mode: Mode,
) -> Result<Request> {
    let destination = Destination::check(comm.channel(), dest, tag, "tag")?;
    destination.send(comm.channel(), buf.buffer(count, datatype, BUF)?, mode)
}

#[inline(never)]
fn finish(comm: &Comm, request: Request) -> Result<()> {
    report(comm.channel().pml().wait(request), None)
}

fn prepare<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    dest: c_int,
    tag: c_int,
    comm: Handle<Comm>,
    mode: Mode,
) -> Result<Request> {
    let destination = Destination::check(comm.get("comm")?.channel(), dest, tag, "tag")?;
    let buffer = buf.buffer(count, datatype, BUF)?;
    persistent(comm, move |channel| destination.send(channel, buffer.clone(), mode))
}

#[export(MPI_Send, MPI_Send_c, MPI_Rsend, MPI_Rsend_c)]
#[inline(always)]
fn send<C: Count>(buf: Memory, count: C, datatype: Handle<Type>, dest: c_int, tag: c_int, comm: &Comm) -> Result<()> {
    match start(buf, count, datatype, dest, tag, comm, Mode::Standard)? {
        Request::COMPLETE => Ok(()),
        request => finish(comm, request),
    }
}

#[export(MPI_Ssend, MPI_Ssend_c)]
fn ssend<C: Count>(buf: Memory, count: C, datatype: Handle<Type>, dest: c_int, tag: c_int, comm: &Comm) -> Result<()> {
    finish(comm, start(buf, count, datatype, dest, tag, comm, Mode::Synchronous)?)
}

#[export(MPI_Isend, MPI_Isend_c, MPI_Irsend, MPI_Irsend_c)]
#[inline(always)]
fn isend<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    dest: c_int,
    tag: c_int,
    comm: &Comm,
    request: Out<Request>,
) -> Result<()> {
    request.set(start(buf, count, datatype, dest, tag, comm, Mode::Standard)?);
    Ok(())
}

#[export(MPI_Issend, MPI_Issend_c)]
fn issend<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    dest: c_int,
    tag: c_int,
    comm: &Comm,
    request: Out<Request>,
) -> Result<()> {
    request.set(start(buf, count, datatype, dest, tag, comm, Mode::Synchronous)?);
    Ok(())
}

#[export(MPI_Send_init, MPI_Send_init_c, MPI_Rsend_init, MPI_Rsend_init_c)]
fn send_init<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    dest: c_int,
    tag: c_int,
    comm: Handle<Comm>,
    request: Out<Request>,
) -> Result<()> {
    request.set(prepare(buf, count, datatype, dest, tag, comm, Mode::Standard)?);
    Ok(())
}

#[export(MPI_Ssend_init, MPI_Ssend_init_c)]
fn ssend_init<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    dest: c_int,
    tag: c_int,
    comm: Handle<Comm>,
    request: Out<Request>,
) -> Result<()> {
    request.set(prepare(buf, count, datatype, dest, tag, comm, Mode::Synchronous)?);
    Ok(())
}
