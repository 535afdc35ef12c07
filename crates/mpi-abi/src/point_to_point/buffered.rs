//! Buffered sends, and the process's buffer for them.

use super::{BUF, Destination, persistent};
use crate::constants::*;
use crate::datatypes::{Memory, Type};
use crate::frame::*;
use crate::requests::report;
use keel_datatype::Buffer;
use keel_pml::{Channel, Request, SendBuffer};
use keel_runtime::pml;
use std::sync::{Arc, Mutex};

struct Attached {
    address: usize,
    size: usize,
    space: Arc<SendBuffer>,
}

static ATTACHED: Mutex<Option<Attached>> = Mutex::new(None);

fn space() -> Option<Arc<SendBuffer>> {
    ATTACHED.lock().unwrap().as_ref().map(|attached| Arc::clone(&attached.space))
}

fn send(channel: &Channel, destination: Destination, buffer: &Buffer) -> Result<Request> {
    if let Some((rank, tag)) = destination.0 {
        let space = space().ok_or_else(|| error!(Buffer, "no buffer is attached; call MPI_Buffer_attach first"))?;
        space.send(channel, buffer, rank, tag)?;
    }
    Ok(Request::COMPLETE)
}

fn start_flush() -> Request {
    space().map_or(Request::COMPLETE, |space| space.flush())
}

#[export(MPI_Bsend, MPI_Bsend_c)]
fn bsend<C: Count>(buf: Memory, count: C, datatype: Handle<Type>, dest: c_int, tag: c_int, comm: &Comm) -> Result<()> {
    let destination = Destination::check(comm.channel(), dest, tag, "tag")?;
    send(comm.channel(), destination, &buf.buffer(count, datatype, BUF)?).map(drop)
}

#[export(MPI_Ibsend, MPI_Ibsend_c)]
fn ibsend<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    dest: c_int,
    tag: c_int,
    comm: &Comm,
    request: Out<Request>,
) -> Result<()> {
    bsend(buf, count, datatype, dest, tag, comm)?;
    request.set(Request::COMPLETE);
    Ok(())
}

#[export(MPI_Bsend_init, MPI_Bsend_init_c)]
fn bsend_init<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    dest: c_int,
    tag: c_int,
    comm: Handle<Comm>,
    request: Out<Request>,
) -> Result<()> {
    let destination = Destination::check(comm.get("comm")?.channel(), dest, tag, "tag")?;
    let buffer = buf.buffer(count, datatype, BUF)?;
    request.set(persistent(comm, move |channel| send(channel, destination, &buffer))?);
    Ok(())
}

#[export(MPI_Buffer_attach, MPI_Buffer_attach_c)]
fn attach<C: Count>(buffer: Address, size: C) -> Result<()> {
    let address = buffer.addr();
    let (size, capacity) = if address == MPI_BUFFER_AUTOMATIC {
        (0, usize::MAX)
    } else {
        let size =
            usize::try_from(size.widen()).map_err(|_| error!(Arg, "size is {size}, but must not be negative"))?;
        ensure!(address != 0 || size == 0, Buffer, "buffer is NULL, but size is {size}");
        (size, size)
    };
    let mut attached = ATTACHED.lock().unwrap();
    ensure!(attached.is_none(), Buffer, "a buffer is attached already; call MPI_Buffer_detach first");
    *attached = Some(Attached { address, size, space: SendBuffer::new(pml(), capacity) });
    Ok(())
}

#[export(MPI_Buffer_detach, MPI_Buffer_detach_c)]
fn detach<C: Count>(buffer_addr: Out<usize>, size: Out<C>) -> Result<()> {
    let flushed = flush();
    let attached = ATTACHED.lock().unwrap().take();
    let (address, len) = attached.map_or((0, 0), |attached| (attached.address, attached.size));
    buffer_addr.set(address);
    size.set(C::or_undefined(len));
    flushed
}

#[export(MPI_Buffer_flush)]
fn flush() -> Result<()> {
    report(pml().wait(start_flush()), None)
}

#[export(MPI_Buffer_iflush)]
fn iflush(request: Out<Request>) -> Result<()> {
    request.set(start_flush());
    Ok(())
}
