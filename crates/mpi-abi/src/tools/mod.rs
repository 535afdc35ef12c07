//! `MPI_T`, the tool information interface. It works before `MPI_Init` and after `MPI_Finalize`, from any thread.
//!
//! No call here reaches an error handler. Handles are numbers that are never used twice, so a stale one is refused.
//!
//! | module | job |
//! |---|---|
//! | `catalog` | the variables and categories, whose indices never change |
//! | `control` | control variables, which are the parameters, and their enumerations |
//! | `counters`, `meter` | what the performance variables read, and the state of a handle to one |
//! | `performance`, `categories`, `events` | the other calls |

mod catalog;
mod categories;
mod control;
mod counters;
mod events;
mod meter;
mod performance;

use crate::constants::*;
use crate::environment::installation_prefix;
use crate::frame::*;
use catalog::Catalog;
use keel_mca::{Settings, Spec};
use keel_runtime::{ThreadLevel, parameters};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

/// The `MPI_T_ERR_` code that a call returns.
struct Refusal(c_int);

type Outcome<T = ()> = Result<T, Refusal>;

/// A bad argument.
impl From<Error> for Refusal {
    fn from(_: Error) -> Self {
        Self(MPI_T_ERR_INVALID)
    }
}

impl Refusal {
    /// A code cannot carry a cause or a cure, so these are printed.
    fn explained(code: c_int, cause: impl ToString) -> Self {
        keel_runtime::notice(&cause.to_string());
        Self(code)
    }
}

static TOOLS: Mutex<Tools> = Mutex::new(Tools {
    users: 0,
    catalog: Catalog::EMPTY,
    last_handle: 1 << 12,
    controls: BTreeMap::new(),
    sessions: BTreeMap::new(),
});

struct Tools {
    /// Calls of `MPI_T_init_thread` that no `MPI_T_finalize` has matched.
    users: usize,
    catalog: Catalog,
    last_handle: usize,
    controls: BTreeMap<usize, &'static Spec>,
    sessions: BTreeMap<usize, BTreeMap<usize, meter::Meter>>,
}

impl Tools {
    fn new_handle(&mut self) -> usize {
        self.last_handle += 1;
        self.last_handle
    }
}

fn tools() -> Outcome<MutexGuard<'static, Tools>> {
    Some(TOOLS.lock().unwrap()).filter(|tools| tools.users > 0).ok_or(Refusal(MPI_T_ERR_NOT_INITIALIZED))
}

/// For the calls by which a tool learns of what is new.
fn updated_tools() -> Outcome<MutexGuard<'static, Tools>> {
    let mut tools = tools()?;
    tools.catalog.update(&*settings(MPI_T_ERR_INVALID)?);
    Ok(tools)
}

fn settings(code_if_bad: c_int) -> Outcome<Arc<Settings>> {
    parameters::current(installation_prefix().as_deref()).map_err(|cause| Refusal::explained(code_if_bad, cause))
}

#[export(MPI_T_init_thread)]
fn init_thread(required: c_int, provided: Out<c_int>) -> Outcome {
    if ThreadLevel::ALL.iter().all(|&level| level as c_int != required) {
        return Err(Refusal(MPI_T_ERR_INVALID));
    }
    let mut tools = TOOLS.lock().unwrap();
    tools.catalog.update(&*settings(MPI_T_ERR_CANNOT_INIT)?);
    tools.users += 1;
    provided.set(required);
    Ok(())
}

#[export(MPI_T_finalize)]
fn finalize() -> Outcome {
    let mut tools = tools()?;
    tools.users -= 1;
    if tools.users == 0 {
        tools.controls.clear();
        tools.sessions.clear();
    }
    Ok(())
}

fn at<T>(list: &[T], index: c_int) -> Outcome<&T> {
    usize::try_from(index).ok().and_then(|index| list.get(index)).ok_or(Refusal(MPI_T_ERR_INVALID_INDEX))
}

fn index_where<T>(list: &[T], is_wanted: impl FnMut(&T) -> bool) -> Outcome<c_int> {
    list.iter().position(is_wanted).map(|index| index as c_int).ok_or(Refusal(MPI_T_ERR_INVALID_NAME))
}

/// Stores a result that the caller need not ask for.
fn tell<T>(place: Option<Out<T>>, value: T) {
    if let Some(place) = place {
        place.set(value);
    }
}

/// Stores as much of a string as fits and its length with the terminator. With no room, stores the whole length.
fn tell_text(buffer: Option<TextOut>, len: Option<InOut<c_int>>, text: &str) {
    let Some(len) = len else { return };
    let stored = buffer.filter(|_| len.get() > 0).map_or(text.len() as c_int, |buffer| buffer.set(text, len.get()));
    len.set(stored + 1);
}

/// The string that a caller writes to a variable of type `MPI_CHAR`.
fn text_at<'call>(buf: Address) -> Result<&'call CStr> {
    // SAFETY: the standard has such a value end with a null character.
    unsafe { Argument::check(buf.cast(), "buf") }
}
