//! Finding a plug-in's file and loading it. A library is never unloaded: its own may have started threads.

use crate::{Plugin, abi, text};
use keel_base::{Result, ensure, error};
use keel_btl::Site;
use keel_mca::{Component, Settings};
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::Arc;

struct Library(*mut libc::c_void);

/// Finds, loads and opens the transport of a component.
pub fn load(component: &Component, site: Arc<dyn Site>, settings: &Settings) -> Result<Plugin> {
    let path = find(component, settings)?;
    // A missing library is normal on a host without that network, but a file that can never work deserves a word.
    let table = table_of(open_library(&path)?, &path).inspect_err(|cause| {
        if !site.is_asked_for() {
            site.notice(&format!("ignoring a plug-in: {cause}"));
        }
    })?;
    // SAFETY: the table is of this version, and whoever put its file on the path vouches for its functions.
    unsafe { Plugin::open(table, component, site, settings) }
}

fn find(component: &Component, settings: &Settings) -> Result<PathBuf> {
    let (file, directories) = (format!("btl_{}.so", component.name), settings.component_directories());
    directories.iter().map(|directory| directory.join(&file)).find(|path| path.exists()).ok_or_else(|| {
        let searched: Vec<_> = directories.iter().map(|directory| directory.to_string_lossy()).collect();
        error!(
            Other,
            "there is no {file} in {}; install Keel again where the library that it needs is present, \
             or add its directory to mca_base_component_path",
            searched.join(" or ")
        )
    })
}

fn open_library(path: &Path) -> Result<Library> {
    let shown = path.display();
    let name = CString::new(path.as_os_str().as_bytes()).expect("the name of a file that exists has no NUL");
    // SAFETY: the name is a C string. Running the library's constructors is what the user has asked for.
    let library = keeping_signal_handlers(|| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) });
    // SAFETY: after a failure `dlerror` gives this thread a C string.
    ensure!(!library.is_null(), Other, "cannot load {shown}: {}", unsafe { text::from_c(libc::dlerror()) });
    Ok(Library(library))
}

fn table_of(Library(library): Library, path: &Path) -> Result<&'static abi::Table> {
    let shown = path.display();
    // SAFETY: the library is open, and the name is a C string.
    let table = unsafe { libc::dlsym(library, c"keel_btl_plugin".as_ptr()) };
    ensure!(!table.is_null(), Other, "{shown} is no transport for Keel: it does not define keel_btl_plugin");
    // SAFETY: a table of any version begins with its version.
    let version = unsafe { table.cast::<u32>().read() };
    ensure!(
        version == abi::VERSION,
        Other,
        "{shown} was built for version {version} of Keel's transport interface, and this Keel has version {}; \
         rebuild it with this Keel's include/keel/btl.h",
        abi::VERSION
    );
    // SAFETY: it is a table of this version, in a library that stays loaded.
    Ok(unsafe { &*table.cast() })
}

/// Libraries that libfabric links with take over SIGSEGV, SIGINT and others as they load, and exit with status 1.
fn keeping_signal_handlers<R>(load: impl FnOnce() -> R) -> R {
    let action_of = |signal| {
        // SAFETY: all zeros is a valid `sigaction`, and this call only fills it in.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action
        }
    };
    let before: Vec<_> = (1..=libc::SIGSYS).map(|signal| (signal, action_of(signal))).collect();
    let outcome = load();
    for (signal, action) in before.iter().filter(|(signal, old)| action_of(*signal).sa_sigaction != old.sa_sigaction) {
        // SAFETY: the program had installed this very action.
        unsafe { libc::sigaction(*signal, action, ptr::null_mut()) };
    }
    outcome
}
