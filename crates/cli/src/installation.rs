//! Where Keel is installed. No path is built in, so an installation can be moved.

use anyhow::{Context, Result};
use std::path::PathBuf;

/// The directory that holds `bin`, `include` and `lib`, with symbolic links resolved.
pub fn prefix() -> Result<PathBuf> {
    let executable = std::env::current_exe().context("cannot find Keel's installation; is /proc mounted?")?;
    let prefix = executable.ancestors().nth(2).context("this program must stay in the bin directory of Keel")?;
    Ok(prefix.to_owned())
}
