//! This process's parameters. The program may change them until `MPI_Init` settles them.

use crate::registry;
use keel_base::Result;
use keel_mca::{Settings, Sources};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

type Writes = BTreeMap<&'static str, String>;

static PARAMETERS: Mutex<Parameters> = Mutex::new(Parameters { writes: Writes::new(), settled: None });

struct Parameters {
    writes: Writes,
    settled: Option<Arc<Settings>>,
}

fn load(writes: &Writes, prefix: Option<&Path>) -> Result<Arc<Settings>> {
    let sources = Sources::of_process(prefix).with_writes(writes.iter().map(|(&name, text)| (name, text.as_str())));
    Settings::load(registry(), &sources).map(Arc::new)
}

/// The values that `MPI_Init` has used, or would use now. `prefix` is where the library is installed.
pub fn current(prefix: Option<&Path>) -> Result<Arc<Settings>> {
    let parameters = PARAMETERS.lock().unwrap();
    parameters.settled.clone().map_or_else(|| load(&parameters.writes, prefix), Ok)
}

/// Whether it is too late to [`write`].
pub fn are_settled() -> bool {
    PARAMETERS.lock().unwrap().settled.is_some()
}

/// Sets a parameter as `--mca` would. False if it is too late. A bad value changes nothing.
pub fn write(name: &'static str, text: String, prefix: Option<&Path>) -> Result<bool> {
    let mut parameters = PARAMETERS.lock().unwrap();
    if parameters.settled.is_some() {
        return Ok(false);
    }
    let mut writes = parameters.writes.clone();
    writes.insert(name, text);
    load(&writes, prefix)?;
    parameters.writes = writes;
    Ok(true)
}

pub(crate) fn settle(prefix: Option<&Path>) -> Result<Arc<Settings>> {
    let mut parameters = PARAMETERS.lock().unwrap();
    let settings = load(&parameters.writes, prefix)?;
    Ok(Arc::clone(parameters.settled.insert(settings)))
}
