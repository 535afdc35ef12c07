//! `MPI_Alloc_mem` and `MPI_Free_mem`.

use crate::frame::*;
use keel_runtime::Info;
use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// A cache line, so that a buffer shares its first with nothing else.
const ALIGNMENT: usize = 64;
const ALIGNMENT_KEY: &str = "mpi_minimum_memory_alignment";

/// The live allocations by address, so that a wrong one is an error and no crash.
static ALLOCATIONS: Mutex<BTreeMap<usize, Layout>> = Mutex::new(BTreeMap::new());

#[export(MPI_Alloc_mem)]
fn allocate(size: isize, info: Option<&Info>, baseptr: Out<Address>) -> Result<()> {
    ensure!(size >= 0, Arg, "size is {size}, but must not be negative");
    let refused = || error!(NoMem, "size is {size}, and the system cannot give that many bytes");
    let layout = Layout::from_size_align(size.max(1) as usize, alignment(info)?).map_err(|_| refused())?;
    // SAFETY: the layout's size is not zero.
    let base = std::ptr::NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(refused)?;
    ALLOCATIONS.lock().unwrap().insert(base.addr().get(), layout);
    baseptr.set(base.as_ptr().cast());
    Ok(())
}

fn alignment(info: Option<&Info>) -> Result<usize> {
    let Some(text) = info.and_then(|info| info.word(ALIGNMENT_KEY)) else { return Ok(ALIGNMENT) };
    let asked = text.parse::<usize>().ok().filter(|bytes| bytes.is_power_of_two());
    Ok(asked.ok_or_else(|| error!(Arg, "info has {ALIGNMENT_KEY}={text}, which is no power of two"))?.max(ALIGNMENT))
}

#[export(MPI_Free_mem)]
fn free(base: Address) -> Result<()> {
    if base.is_null() {
        return Ok(());
    }
    let layout = ALLOCATIONS.lock().unwrap().remove(&base.addr());
    let layout = layout.ok_or_else(|| error!(Base, "base ({base:p}) is not from MPI_Alloc_mem, or was freed"))?;
    // SAFETY: it was allocated with this layout, and has not been freed.
    unsafe { alloc::dealloc(base.cast(), layout) };
    Ok(())
}
