//! The portable representation external32: big-endian, without padding, with `long double` as binary128.

use crate::buffer::STAGING_BYTES;
use crate::named::{Element, Format};
use crate::reduce::LongDouble;
use crate::{Buffer, Datatype};
use keel_base::{Result, ensure};
use std::ops::Range;

impl Datatype {
    /// Writes the items of this type in `data` to `to`, which has exactly their external size.
    /// Fails if a number is too large for its external form.
    pub fn pack_external(&self, data: &Buffer, to: &mut [u8]) -> Result<()> {
        self.in_stages(data, |element, offset, stage, external| {
            // SAFETY: `in_stages` gives a range within the buffer.
            unsafe { data.pack(offset, stage.as_mut_ptr(), stage.len()) };
            let numbers = stage.chunks_exact(element.format.size());
            let slots = to[external].chunks_exact_mut(element.external_width.into());
            numbers.zip(slots).try_for_each(|(native, slot)| encode(element.format, native, slot))
        })
    }

    /// Fills the items of this type in `data` from `from`, which has exactly their external size.
    pub fn unpack_external(&self, data: &Buffer, from: &[u8]) -> Result<()> {
        self.in_stages(data, |element, offset, stage, external| {
            let numbers = stage.chunks_exact_mut(element.format.size());
            let slots = from[external].chunks_exact(element.external_width.into());
            numbers.zip(slots).for_each(|(native, slot)| decode(element.format, slot, native));
            // SAFETY: `in_stages` gives a range within the buffer.
            unsafe { data.unpack(offset, stage.as_ptr(), stage.len()) };
            Ok(())
        })
    }

    /// Cuts `data` into runs of like elements, and gives each one's packed offset, a stage and its external range.
    fn in_stages(
        &self,
        data: &Buffer,
        mut convert: impl FnMut(Element, usize, &mut [u8], Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let Some(count) = data.len().checked_div(self.size()) else { return Ok(()) };
        let mut stage = vec![0; STAGING_BYTES.min(data.len())];
        let (mut offset, mut external_offset) = (0, 0);
        self.signature().visit(count, &mut |element, mut left| {
            while left > 0 {
                let elements = left.min(STAGING_BYTES / element.size());
                let (len, external_end) =
                    (elements * element.size(), external_offset + elements * element.external_size());
                convert(element, offset, &mut stage[..len], external_offset..external_end)?;
                (left, offset, external_offset) = (left - elements, offset + len, external_end);
            }
            Ok(())
        })
    }
}

/// The byte that extends a little-endian integer to a wider one of equal value.
fn extension(format: Format, bytes: &[u8]) -> u8 {
    match (format, bytes) {
        (Format::Signed(_), [.., 0x80..=0xff]) => 0xff,
        _ => 0,
    }
}

fn encode(format: Format, native: &[u8], external: &mut [u8]) -> Result<()> {
    let (kept, dropped) = native.split_at(external.len());
    ensure!(
        dropped.iter().all(|&byte| byte == extension(format, kept)),
        Conversion,
        "a number does not fit its type's {} bytes in external32; use a type of fixed size, such as MPI_INT64_T",
        external.len()
    );
    match kept.first_chunk() {
        Some(&bytes) if format == Format::LongDouble => external.copy_from_slice(&LongDouble(bytes).to_binary128()),
        _ => external.copy_from_slice(kept),
    }
    external.reverse();
    Ok(())
}

fn decode(format: Format, external: &[u8], native: &mut [u8]) {
    let (low, high) = native.split_at_mut(external.len());
    low.copy_from_slice(external);
    low.reverse();
    high.fill(extension(format, low));
    if let (Format::LongDouble, Some(bytes)) = (format, low.first_chunk_mut()) {
        *bytes = LongDouble::from_binary128(*bytes).0;
    }
}
