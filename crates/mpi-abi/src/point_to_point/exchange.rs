//! A send and a receive in one call. Both halves are checked before either starts, and if one fails the other is
//! withdrawn.

use super::{BUF, Destination, Source};
use crate::datatypes::{Memory, Names, Type};
use crate::frame::*;
use crate::requests::report;
use keel_datatype::Buffer;
use keel_pml::{Channel, Mode, Pml, Request, Snapshot, Transfer};

const SENDBUF: &Names = &Names("sendbuf", "sendcount", "sendtype");
const RECVBUF: &Names = &Names("recvbuf", "recvcount", "recvtype");

struct Exchange<'a> {
    channel: &'a Channel,
    destination: Destination,
    source: Source,
}

impl<'a> Exchange<'a> {
    #[inline(always)]
    fn check(comm: &'a Comm, dest: c_int, sendtag: c_int, source: c_int, recvtag: c_int) -> Result<Self> {
        let channel = comm.channel();
        let destination = Destination::check(channel, dest, sendtag, "sendtag")?;
        Ok(Self { channel, destination, source: Source::check(channel, source, recvtag, "recvtag")? })
    }

    /// The send goes first, since the peer is waiting for it, and the receive is posted before any poll.
    #[inline(always)]
    fn run(self, outgoing: Buffer, incoming: Buffer, status: Option<&mut Status>) -> Result<()> {
        let pml = self.channel.pml();
        let send = self.destination.send(self.channel, outgoing, Mode::Standard)?;
        let receive = self.source.receive(self.channel, incoming);
        if send == Request::COMPLETE {
            report(pml.finish(receive), status)
        } else {
            finish_both(pml, send, receive, status)
        }
    }

    /// `kept` lives until the send has ended.
    fn spawn(self, outgoing: Buffer, incoming: Buffer, kept: Option<Snapshot>) -> Result<Request> {
        let pml = self.channel.pml();
        let send = Transfer::new(pml, Ok(self.destination.send(self.channel, outgoing, Mode::Standard)?));
        let receive = Transfer::new(pml, Ok(self.source.receive(self.channel, incoming)));
        Ok(pml.spawn_with_status(self.channel, async move {
            let status = receive.status_beside(send).await;
            drop(kept);
            status
        }))
    }
}

#[inline(never)]
fn finish_both(pml: &'static Pml, send: Request, receive: Request, status: Option<&mut Status>) -> Result<()> {
    let mut halves = [(send, None), (receive, status)];
    pml.find_complete(&[send, receive], 1, true, |_, first| halves.swap(0, first))?;
    let [(first, first_status), (second, second_status)] = halves;
    let unless_failed = Transfer::new(pml, Ok(second));
    report(pml.finish(first), first_status)?;
    unless_failed.keep();
    report(pml.finish(second), second_status)
}

#[export(MPI_Sendrecv, MPI_Sendrecv_c)]
fn sendrecv<C: Count>(
    sendbuf: Memory,
    sendcount: C,
    sendtype: Handle<Type>,
    dest: c_int,
    sendtag: c_int,
    recvbuf: Memory,
    recvcount: C,
    recvtype: Handle<Type>,
    source: c_int,
    recvtag: c_int,
    comm: &Comm,
    status: Option<&mut Status>,
) -> Result<()> {
    let exchange = Exchange::check(comm, dest, sendtag, source, recvtag)?;
    exchange.run(sendbuf.buffer(sendcount, sendtype, SENDBUF)?, recvbuf.buffer(recvcount, recvtype, RECVBUF)?, status)
}

#[export(MPI_Isendrecv, MPI_Isendrecv_c)]
fn isendrecv<C: Count>(
    sendbuf: Memory,
    sendcount: C,
    sendtype: Handle<Type>,
    dest: c_int,
    sendtag: c_int,
    recvbuf: Memory,
    recvcount: C,
    recvtype: Handle<Type>,
    source: c_int,
    recvtag: c_int,
    comm: &Comm,
    request: Out<Request>,
) -> Result<()> {
    let exchange = Exchange::check(comm, dest, sendtag, source, recvtag)?;
    let outgoing = sendbuf.buffer(sendcount, sendtype, SENDBUF)?;
    request.set(exchange.spawn(outgoing, recvbuf.buffer(recvcount, recvtype, RECVBUF)?, None)?);
    Ok(())
}

#[export(MPI_Sendrecv_replace, MPI_Sendrecv_replace_c)]
fn sendrecv_replace<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    dest: c_int,
    sendtag: c_int,
    source: c_int,
    recvtag: c_int,
    comm: &Comm,
    status: Option<&mut Status>,
) -> Result<()> {
    let exchange = Exchange::check(comm, dest, sendtag, source, recvtag)?;
    let buffer = buf.buffer(count, datatype, BUF)?;
    let copy = Snapshot::of(&buffer)?;
    // SAFETY: the copy lives until the send has ended.
    exchange.run(unsafe { copy.buffer() }, buffer, status)
}

#[export(MPI_Isendrecv_replace, MPI_Isendrecv_replace_c)]
fn isendrecv_replace<C: Count>(
    buf: Memory,
    count: C,
    datatype: Handle<Type>,
    dest: c_int,
    sendtag: c_int,
    source: c_int,
    recvtag: c_int,
    comm: &Comm,
    request: Out<Request>,
) -> Result<()> {
    let exchange = Exchange::check(comm, dest, sendtag, source, recvtag)?;
    let buffer = buf.buffer(count, datatype, BUF)?;
    let copy = Snapshot::of(&buffer)?;
    // SAFETY: the task keeps the copy until the send has ended.
    request.set(exchange.spawn(unsafe { copy.buffer() }, buffer, Some(copy))?);
    Ok(())
}
