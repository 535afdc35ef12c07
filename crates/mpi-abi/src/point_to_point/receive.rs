//! Receives.

use super::{BUF, Source, persistent};
use crate::datatypes::{Memory, Type};
use crate::frame::*;
use crate::requests::report;
use keel_pml::Request;

#[inline(always)]
fn start<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    source: c_int,
    tag: c_int,
    comm: &Comm,
) -> Result<Request> {
    let source = Source::check(comm.channel(), source, tag, "tag")?;
    Ok(source.receive(comm.channel(), buf.buffer(count, datatype, BUF)?))
}

#[export(MPI_Recv, MPI_Recv_c)]
fn recv<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    source: c_int,
    tag: c_int,
    comm: &Comm,
    status: Option<&mut Status>,
) -> Result<()> {
    let pml = comm.channel().pml();
    report(pml.finish(start(buf, count, datatype, source, tag, comm)?), status)
}

#[export(MPI_Irecv, MPI_Irecv_c)]
fn irecv<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    source: c_int,
    tag: c_int,
    comm: &Comm,
    request: Out<Request>,
) -> Result<()> {
    request.set(start(buf, count, datatype, source, tag, comm)?);
    Ok(())
}

#[export(MPI_Recv_init, MPI_Recv_init_c)]
fn recv_init<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    source: c_int,
    tag: c_int,
    comm: Handle<Comm>,
    request: Out<Request>,
) -> Result<()> {
    let source = Source::check(comm.get("comm")?.channel(), source, tag, "tag")?;
    let buffer = buf.buffer(count, datatype, BUF)?;
    request.set(persistent(comm, move |channel| Ok(source.receive(channel, buffer.clone())))?);
    Ok(())
}
