//! A queue of frames from one writer to one reader, with no read-modify-write and no fence.
//!
//! A frame takes one slot, a cache line that holds its stamp, its header and a payload of up to [`INLINE`] bytes. A
//! longer payload lies in a separate data area, so no payload can ever be mistaken for a stamp. The reader writes to
//! neither: it reports what it has consumed in a line of its own, which the writer reads only when it runs out of room.
//!
//! Both ends count slots and data bytes from the start, in wrapping arithmetic, and place payloads by the same rule.

use crate::attention::Flag;
use crate::cells::CellName;
use keel_btl::{Header, Payload};
use keel_datatype::Copier;
use keel_os::prefetch;
use keel_sync::Edge;
use keel_sync::primitive::{AtomicU64, UnsafeCell};
use std::ptr::NonNull;

/// From writing a frame to reading it.
pub(crate) const COMMIT: Edge = Edge("ring commit");
/// From reading a frame to writing over it.
pub(crate) const CONSUME: Edge = Edge("ring consume");

pub(crate) const INLINE: usize = 40;
pub(crate) const LINE: usize = 64;
/// The writer takes back the line of a later slot while it still has time. Between distant cores that brings a burst of
/// short messages from 64 ns each to 43.
const CLAIM_AHEAD: u32 = 4;
/// In place of a length, marks the last frame of a ring. Its header says where the next ring is.
const FORWARD: u32 = u32::MAX;
/// Added to the length of a payload that lies in a cell. The slot then holds the cell's name.
const IN_CELL: u32 = 1 << 30;

/// Keeps a value out of its neighbours' cache lines, and out of the pairs of lines that CPUs prefetch.
#[derive(Default)]
#[repr(C, align(128))]
pub(crate) struct Apart<T>(pub T);

#[derive(Default)]
#[repr(C)]
pub(crate) struct Control {
    consumed: Apart<AtomicU64>,
    /// The reader has stopped polling this ring.
    pub reader_away: Flag,
    /// The writer sleeps until there is room.
    pub writer_waiting: Flag,
}

#[repr(C, align(64))]
pub(crate) struct Slot {
    /// The count of slots written, this one included, and above it the payload's length.
    stamp: AtomicU64,
    body: UnsafeCell<Body>,
}

#[repr(C)]
struct Body {
    header: Header,
    inline: [u8; INLINE],
}

/// The size of a ring. Both numbers are powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub slots: u32,
    pub data: u32,
}

impl Shape {
    /// A pair that only ever exchanges short messages touches one page.
    pub const FIRST: Self = Self { slots: 32, data: 16 << 10 };

    /// The longest payload that an empty ring takes wherever its last one ended.
    pub fn largest_payload(self) -> usize {
        self.data as usize / 2
    }
}

/// Where the parts of a ring are.
#[derive(Clone, Copy)]
pub(crate) struct Ring {
    control: NonNull<Control>,
    slots: NonNull<Slot>,
    data: NonNull<u8>,
    shape: Shape,
}

// SAFETY: the memory belongs to no thread, and the protocol orders all access to it.
unsafe impl Send for Ring {}

impl Ring {
    /// # Safety
    /// The parts must fit `shape`, start out zeroed and outlive all use. They get one [`Writer`] and one [`Reader`].
    pub unsafe fn new(control: NonNull<Control>, slots: NonNull<Slot>, data: NonNull<u8>, shape: Shape) -> Self {
        Self { control, slots, data, shape }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    #[inline(always)]
    pub fn control(&self) -> &Control {
        // SAFETY: the control block outlives the ring and holds only atomics.
        unsafe { self.control.as_ref() }
    }

    #[inline(always)]
    fn slot(&self, count: u32) -> &Slot {
        // SAFETY: the mask keeps the index in range, and a slot is an atomic and a cell.
        unsafe { self.slots.add((count & (self.shape.slots - 1)) as usize).as_ref() }
    }

    /// Where a payload goes if the last one ended at `count`, and the count after it. A payload never wraps.
    #[inline(always)]
    fn place(&self, count: u32, len: usize) -> (*mut u8, u32) {
        assert!(len <= self.shape.largest_payload(), "a frame is too long for its ring");
        let lines = len.next_multiple_of(LINE) as u32;
        let offset = count & (self.shape.data - 1);
        let left = self.shape.data - offset;
        let (offset, taken) = if lines <= left { (offset, lines) } else { (0, left + lines) };
        (self.data.as_ptr().wrapping_add(offset as usize), count.wrapping_add(taken))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Position {
    slots: u32,
    data: u32,
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

fn split(word: u64) -> (u32, u32) {
    (word as u32, (word >> 32) as u32)
}

/// What a ring has run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lack {
    Slots,
    Data,
}

pub(crate) struct Writer {
    pub ring: Ring,
    written: Position,
    /// The reader's position when it was last looked up.
    consumed: Position,
    /// For the data area, whose lines the reader has.
    copier: Copier,
}

impl Writer {
    pub fn new(ring: Ring) -> Self {
        Self { ring, written: Position::default(), consumed: Position::default(), copier: Copier::FOR_ANOTHER_CORE }
    }

    /// Writes a frame, if the room known since the last [`refresh`](Self::refresh) allows.
    #[inline(always)]
    pub fn push(&mut self, header: Header, payload: Payload<'_>) -> Result<(), Lack> {
        self.check_for_slot()?;
        let len = payload.len();
        if len > INLINE {
            let place = self.reserve(len)?;
            // SAFETY: the payload fits the place, and the reader has consumed what was there.
            unsafe { payload.write_with(&mut self.copier, place) };
            self.commit(header, len as u32, |_| ());
        } else {
            self.commit(
                header,
                len as u32,
                // SAFETY: the payload fits the slot.
                #[inline(always)]
                |inline| unsafe { payload.write_to(inline) },
            );
        }
        Ok(())
    }

    /// [`push`](Self::push), with the payload in a cell that this process holds and hereby gives away.
    ///
    /// # Safety
    /// `start` must be writable for the payload's length.
    #[inline(always)]
    pub unsafe fn push_in(
        &mut self,
        cell: CellName,
        start: *mut u8,
        header: Header,
        payload: Payload<'_>,
    ) -> Result<(), Lack> {
        self.check_for_slot()?;
        // SAFETY: the caller vouches for the cell, and its name fits the slot.
        unsafe {
            payload.write_to(start);
            self.commit(header, IN_CELL + payload.len() as u32, |inline| inline.cast::<CellName>().write(cell));
        }
        Ok(())
    }

    /// Gives away a cell with nothing in it.
    pub fn push_empty(&mut self, cell: CellName) -> Result<(), Lack> {
        // SAFETY: nothing is written to the cell.
        unsafe { self.push_in(cell, std::ptr::dangling_mut(), Header::default(), Payload::bytes(&[])) }
    }

    /// The last slot is kept for [`forward`](Self::forward).
    #[inline(always)]
    fn check_for_slot(&self) -> Result<(), Lack> {
        if self.written.slots.wrapping_sub(self.consumed.slots) < self.ring.shape.slots - 1 {
            Ok(())
        } else {
            Err(Lack::Slots)
        }
    }

    #[inline(always)]
    fn reserve(&mut self, len: usize) -> Result<*mut u8, Lack> {
        let (place, end) = self.ring.place(self.written.data, len);
        if end.wrapping_sub(self.consumed.data) > self.ring.shape.data {
            return Err(Lack::Data);
        }
        self.written.data = end;
        Ok(place)
    }

    /// Starts to take back the line of the next slot, which the reader is polling.
    #[inline(always)]
    pub fn claim_next_slot(&self) {
        prefetch::to_write(self.ring.slot(self.written.slots));
    }

    /// Ends this ring with a frame that names its successor. There is always room for it.
    pub fn forward(&mut self, successor: Header) {
        self.commit(successor, FORWARD, |_| ());
    }

    /// Looks up the reader's position, and says whether it has moved.
    pub fn refresh(&mut self) -> bool {
        let (slots, data) = split(self.ring.control().consumed.0.load(CONSUME.acquire()));
        std::mem::replace(&mut self.consumed, Position { slots, data }) != self.consumed
    }

    #[inline(always)]
    fn commit(&mut self, header: Header, len: u32, fill: impl FnOnce(*mut u8)) {
        let slot = self.ring.slot(self.written.slots);
        self.written.slots = self.written.slots.wrapping_add(1);
        // SAFETY: the reader has consumed this slot, and leaves its body alone until it sees the new stamp.
        slot.body.with_mut(
            #[inline(always)]
            |body| unsafe {
                fill((&raw mut (*body).inline).cast());
                (*body).header = header;
            },
        );
        slot.stamp.store(join(self.written.slots, len), COMMIT.release());
        prefetch::to_write(self.ring.slot(self.written.slots.wrapping_add(CLAIM_AHEAD)));
    }
}

/// What a reader found.
pub(crate) enum Popped<R> {
    Nothing,
    Frame(R),
    /// A frame whose payload, of this length, lies in a cell. If that is zero, it only hands the cell over.
    InCell(Header, CellName, usize),
    Forward(Header),
}

pub(crate) struct Reader {
    pub ring: Ring,
    read: Position,
}

impl Reader {
    pub fn new(ring: Ring) -> Self {
        Self { ring, read: Position::default() }
    }

    #[inline(always)]
    pub fn has_frame(&self) -> bool {
        self.len_in(self.ring.slot(self.read.slots)).is_some()
    }

    /// Lends the next frame to `take`. Its room goes back to the writer with the next [`publish`](Self::publish).
    #[inline(always)]
    pub fn pop<R>(&mut self, take: impl FnOnce(Header, &[u8]) -> R) -> Popped<R> {
        let slot = self.ring.slot(self.read.slots);
        let Some(len) = self.len_in(slot) else { return Popped::Nothing };
        self.read.slots = self.read.slots.wrapping_add(1);
        slot.body.with(|body| {
            // SAFETY: the stamp says that the frame is whole, and the writer leaves it alone until it is published.
            let Body { header, inline } = unsafe { &*body };
            let payload = match inline.get(..len as usize) {
                Some(payload) => payload,
                None if len == FORWARD => return Popped::Forward(*header),
                None if len >= IN_CELL => {
                    // SAFETY: the writer put a name there.
                    let name = unsafe { inline.as_ptr().cast::<CellName>().read() };
                    return Popped::InCell(*header, name, (len - IN_CELL) as usize);
                }
                None => {
                    prefetch::to_read(self.ring.slot(self.read.slots));
                    let place;
                    (place, self.read.data) = self.ring.place(self.read.data, len as usize);
                    // SAFETY: as above; the writer placed the payload by the same rule.
                    unsafe { std::slice::from_raw_parts(place, len as usize) }
                }
            };
            Popped::Frame(take(*header, payload))
        })
    }

    /// Starts to fetch the line of the slot that lies so far beyond the next.
    #[inline(always)]
    pub fn look_ahead(&self, slots: u32) {
        prefetch::to_read(self.ring.slot(self.read.slots.wrapping_add(slots)));
    }

    #[inline(always)]
    pub fn publish(&self) {
        self.ring.control().consumed.0.store(join(self.read.slots, self.read.data), CONSUME.release());
    }

    #[inline(always)]
    fn len_in(&self, next: &Slot) -> Option<u32> {
        let (count, len) = split(next.stamp.load(COMMIT.acquire()));
        (count == self.read.slots.wrapping_add(1)).then_some(len)
    }
}

/// The two ends of a ring on the heap that has already carried `slots` frames and `data` bytes.
#[cfg(test)]
pub(crate) fn used_ring(shape: Shape, slots: u32, data: u32) -> (Writer, Reader) {
    let slot = |_| Slot {
        stamp: AtomicU64::new(join(slots, 0)),
        body: UnsafeCell::new(Body { header: Header::default(), inline: [0; INLINE] }),
    };
    let control = Box::leak(Box::new(Control { consumed: Apart(join(slots, data).into()), ..Control::default() }));
    let all_slots = NonNull::from((0..shape.slots).map(slot).collect::<Vec<_>>().leak());
    let area = NonNull::from(vec![0u8; shape.data as usize].leak());
    let ring = Ring { control: control.into(), slots: all_slots.cast(), data: area.cast(), shape };
    let position = Position { slots, data };
    (
        Writer { ring, written: position, consumed: position, copier: Copier::FOR_ANOTHER_CORE },
        Reader { ring, read: position },
    )
}
