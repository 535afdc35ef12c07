//! Loads libfabric at run time, once, and leaves the process's signal handlers and environment as they were.
//!
//! Only these few functions are symbols of the library. The rest are inline calls through the objects that they return.

use super::{Handlers, sys};
use keel_base::{Result, ensure, error};
use std::env;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

type Info = sys::fi_info;

/// The oldest release that is tested.
const OLDEST: u32 = version(1, 17);

static LOADED: OnceLock<Result<Library>> = OnceLock::new();

/// The loaded library. It is never unloaded.
pub struct Library {
    /// The interface that both the headers and the library know.
    pub(super) interface: u32,
    pub(super) getinfo:
        unsafe extern "C" fn(u32, *const c_char, *const c_char, u64, *const Info, *mut *mut Info) -> c_int,
    pub(super) dupinfo: unsafe extern "C" fn(*const Info) -> *mut Info,
    pub(super) freeinfo: unsafe extern "C" fn(*mut Info),
    pub(super) fabric: unsafe extern "C" fn(*mut sys::fi_fabric_attr, *mut *mut sys::fid_fabric, *mut c_void) -> c_int,
    strerror: unsafe extern "C" fn(c_int) -> *const c_char,
    version: u32,
    _library: libloading::Library,
}

const fn version(major: u64, minor: u64) -> u32 {
    (major << 16 | minor) as u32
}

impl Library {
    /// Loads the library from this file. It starts with `defaults` for the variables that the user has not set.
    pub fn load(file: &str, defaults: &[(&str, String)]) -> Result<&'static Self> {
        let load = || Handlers::replaced_by(|| with_variables(defaults, || Self::open(file))).1;
        LOADED.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    fn open(file: &str) -> Result<Self> {
        // SAFETY: the file is libfabric, whose functions have had these signatures since 1.0.
        let loaded = unsafe {
            libloading::Library::new(file).and_then(|library| {
                let found = library.get::<unsafe extern "C" fn() -> u32>(b"fi_version")?();
                Ok(Self {
                    interface: found.min(version(sys::FI_MAJOR_VERSION, sys::FI_MINOR_VERSION)),
                    getinfo: *library.get(b"fi_getinfo")?,
                    dupinfo: *library.get(b"fi_dupinfo")?,
                    freeinfo: *library.get(b"fi_freeinfo")?,
                    fabric: *library.get(b"fi_fabric")?,
                    strerror: *library.get(b"fi_strerror")?,
                    version: found,
                    _library: library,
                })
            })
        };
        let library = loaded.map_err(|cause| {
            error!(Other, "cannot load libfabric ({cause}); install it, or give its file in btl_ofi_library")
        })?;
        ensure!(
            library.version >= OLDEST,
            Other,
            "{file} is libfabric {}; Keel needs 1.17 or later",
            library.version()
        );
        // The first query starts the providers, which read the environment.
        let mut list = null_mut();
        // SAFETY: the query needs no hints, and its answer, null after a failure, is ours to free.
        unsafe {
            (library.getinfo)(library.interface, null(), null(), sys::FI_PROV_ATTR_ONLY, null(), &raw mut list);
            (library.freeinfo)(list);
        }
        Ok(library)
    }

    /// The first number of its release.
    pub fn major_version(&self) -> u32 {
        self.version >> 16
    }

    /// Its release, such as `1.17`.
    pub fn version(&self) -> String {
        format!("{}.{}", self.major_version(), self.version & 0xffff)
    }
}

/// Libfabric can be configured only through the environment.
fn with_variables<T>(defaults: &[(&str, String)], work: impl FnOnce() -> T) -> T {
    let unset: Vec<_> = defaults.iter().filter(|(name, _)| env::var_os(name).is_none()).collect();
    // SAFETY: this happens once, in `MPI_Init`, during which docs/ofi.md forbids other threads to use the environment.
    unset.iter().for_each(|(name, value)| unsafe { env::set_var(name, value) });
    let result = work();
    // SAFETY: as above.
    unset.iter().for_each(|(name, _)| unsafe { env::remove_var(name) });
    result
}

/// The text for an error's code.
pub(super) fn describe(code: i32) -> String {
    let library = LOADED.get().and_then(|it| it.as_ref().ok()).expect("only a loaded library reports errors");
    // SAFETY: there is a text for every code.
    unsafe { text((library.strerror)(code)) }
}

/// # Safety
/// `string` is null or a C string.
pub(super) unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if string.is_null() { String::new() } else { unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned() }
}
