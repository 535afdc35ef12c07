//! `MPI_Init`, `MPI_Finalize` and `MPI_Abort`. docs/lifecycle.md gives their order.

use crate::constants::*;
use crate::frame::*;
use keel_runtime::{Phase, Process, ThreadLevel, ensure_running};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

const WORLD: Handle<Comm> = Handle::from_bits(MPI_COMM_WORLD);
const SELF: Handle<Comm> = Handle::from_bits(MPI_COMM_SELF);

static MAIN_THREAD: OnceLock<ThreadId> = OnceLock::new();

#[export(MPI_Init, anytime)]
fn init(_argc: Address, _argv: Address) -> Result<()> {
    start(None)
}

#[export(MPI_Init_thread, anytime)]
fn init_thread(_argc: Address, _argv: Address, required: c_int, provided: Out<c_int>) -> Result<()> {
    let level = ThreadLevel::ALL.into_iter().find(|&level| level as c_int == required);
    ensure!(level.is_some(), Arg, "required is {required}, which is no MPI_THREAD_ constant");
    start(level)?;
    provided.set(required);
    Ok(())
}

fn start(required: Option<ThreadLevel>) -> Result<()> {
    let [world, alone] = Process::start(required, installation_prefix().as_deref())?;
    MAIN_THREAD.get_or_init(|| thread::current().id());
    crate::datatypes::publish_predefined();
    crate::ops::publish_predefined();
    crate::errors::publish_predefined();
    Comm::table().publish(SELF, Arc::new(alone));
    Comm::table().publish(WORLD, Arc::new(world));
    Phase::Running.enter();
    Ok(())
}

/// The folder whose `lib` holds this library.
pub(crate) fn installation_prefix() -> Option<PathBuf> {
    // SAFETY: zeros are a valid `Dl_info`, and the name that `dladdr` stores lives as long as this library is loaded.
    let file = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr((&raw const MAIN_THREAD).cast(), &mut found) != 0).then(|| CStr::from_ptr(found.dli_fname))?
    };
    Some(std::fs::canonicalize(OsStr::from_bytes(file.to_bytes())).ok()?.parent()?.parent()?.into())
}

#[export(MPI_Finalize, anytime)]
fn finalize() -> Result<(), Failure> {
    static UNDER_WAY: AtomicBool = AtomicBool::new(false);
    ensure_running()?;
    if UNDER_WAY.swap(true, Ordering::Acquire) {
        return Err(error!(Other, "an earlier call of MPI_Finalize has not returned").into());
    }
    // MPI is still whole if one fails, so the program may mend the cause and call again.
    run_destructors().inspect_err(|_| UNDER_WAY.store(false, Ordering::Release))?;

    let (process, handler) = (Process::get(), SELF.get("MPI_COMM_SELF")?.error_handler());
    let drained = process.drain();
    // Whatever has failed, for the survivors' profiles are wanted too.
    let drained = drained.and(keel_runtime::pml().report_traffic());
    Phase::Finalized.enter();
    for comm in Comm::table().handles() {
        Comm::table().remove(comm);
    }
    // A fatal error needs the launcher, to end the job and to be shown once.
    if drained.is_ok() || !matches!(handler.reaction, keel_runtime::Reaction::Abort) {
        process.close();
    }
    drained.map_err(|error| Failure::on_handler(error, handler))
}

fn run_destructors() -> Result<()> {
    [SELF, WORLD].into_iter().try_for_each(|comm| comm.get("comm")?.attributes.clear(comm.bits()))
}

#[export(MPI_Abort, anytime)]
fn abort(_comm: Handle<Comm>, errorcode: c_int) -> Result<()> {
    keel_runtime::abort(errorcode, &format!("MPI_Abort was called with error code {errorcode}"))
}

#[export(MPI_Initialized, anytime)]
fn initialized(flag: Out<c_int>) -> Result<()> {
    flag.set_flag(Phase::current() != Phase::Uninitialized);
    Ok(())
}

#[export(MPI_Finalized, anytime)]
fn finalized(flag: Out<c_int>) -> Result<()> {
    flag.set_flag(Phase::current() == Phase::Finalized);
    Ok(())
}

#[export(MPI_Query_thread)]
fn query_thread(provided: Out<c_int>) -> Result<()> {
    provided.set(Process::get().thread_level as c_int);
    Ok(())
}

#[export(MPI_Is_thread_main)]
fn is_thread_main(flag: Out<c_int>) -> Result<()> {
    flag.set_flag(MAIN_THREAD.get() == Some(&thread::current().id()));
    Ok(())
}
