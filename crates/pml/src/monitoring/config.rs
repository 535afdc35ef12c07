//! The parameters of monitoring. A profile that could not be written is an error now, and not after the run.

use keel_base::{Error, ProcessName, Result, ensure, error};
use keel_bootstrap::Job;
use keel_mca::{Component, Param, Settings};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

static ENABLE: Param<i64> = Param::integer(
    "pml_monitoring_enable",
    0,
    0..=i32::MAX as i64,
    "1 counts the messages to each peer. 2 or more also keeps the library's own messages apart from the program's.",
);

static ENABLE_OUTPUT: Param<i64> = Param::integer(
    "pml_monitoring_enable_output",
    0,
    0..=i32::MAX as i64,
    "Where MPI_Finalize writes each rank's profile: 0 nowhere, 1 standard output, 2 standard error, 3 or more a file.",
);

static FILENAME: Param<String> = Param::text(
    "pml_monitoring_filename",
    "",
    "The NAME of the profiles NAME.RANK.prof, when pml_monitoring_enable_output is 3.",
);

/// The values that keep a tool's trial from writing over the profiles of a real job.
pub const NO_PROFILES: [(&str, &str); 2] = [("pml_monitoring_enable_output", "0"), ("pml_monitoring_filename", "")];

/// The `monitoring` component.
pub static COMPONENT: Component =
    Component::new(&crate::FRAMEWORK, "monitoring", 0, "Counts messages, and forwards them to the selected PML.")
        .params(&[&ENABLE, &ENABLE_OUTPUT, &FILENAME]);

/// What the parameters come to when monitoring is on.
pub(super) struct Choices {
    pub keeps_internal_apart: bool,
    pub output: Option<Output>,
}

impl Choices {
    pub fn read(job: &Job, settings: &Settings) -> Result<Option<Self>> {
        let (level, place, name) = (settings.get(&ENABLE), settings.get(&ENABLE_OUTPUT), settings.get(&FILENAME));
        let selected = settings.selected(&crate::FRAMEWORK);
        ensure!(
            selected.iter().any(|selected| *selected.component != COMPONENT),
            Arg,
            "the parameter pml leaves only monitoring, which has no PML to forward to; set it to matching,monitoring"
        );
        let own = selected.iter().find(|selected| *selected.component == COMPONENT);
        if level == 0 {
            if place != 0 || !name.is_empty() || own.is_some_and(|own| own.explicit) {
                job.notice("monitoring is off, so its other parameters have no effect; set pml_monitoring_enable to 1");
            }
            return Ok(None);
        }
        // A list that names only the host chooses the host, and says nothing against the shim.
        ensure!(
            own.is_some() || selected[0].explicit,
            Arg,
            "pml_monitoring_enable is {level}, but the parameter pml excludes monitoring; unset one of them"
        );
        if place < 3 && !name.is_empty() {
            job.notice("pml_monitoring_filename has no effect; set pml_monitoring_enable_output to 3 to get the files");
        }
        ensure!(
            place < 3 || !name.is_empty(),
            Arg,
            "pml_monitoring_enable_output is {place}, which asks for files; name them with pml_monitoring_filename"
        );
        // A spawned job inherits the name, and its ranks would write over the profiles of their parents.
        let name = if job.parent_port().is_some() { format!("{name}-job-{:08x}", job.name().job) } else { name };
        let output = match place {
            0 => None,
            1 => Some(Output::Stdout),
            2 => Some(Output::Stderr),
            _ => Some(Output::create(name.as_ref(), job.name()).map_err(|cause| {
                error!(Io, "{cause}; set pml_monitoring_filename to a name in a directory that every rank can write to")
            })?),
        };
        Ok(Some(Self { keeps_internal_apart: level > 1, output }))
    }
}

/// Where a profile goes.
pub(super) enum Output {
    Stdout,
    Stderr,
    /// Open already, so that the program may change its directory.
    File(File, PathBuf),
}

impl Output {
    /// Makes `NAME.RANK.prof` empty, so that a rank that dies leaves no profile of an earlier run.
    pub fn create(name: &OsStr, own: ProcessName) -> Result<Self> {
        let mut path = name.to_owned();
        path.push(format!(".{}.prof", own.index));
        let file = File::create(&path).map_err(|cause| unwritable(path.as_ref(), &cause))?;
        Ok(Self::File(file, path.into()))
    }

    pub fn write(&self, text: &str) -> Result<()> {
        let (written, place) = match self {
            Self::Stdout => (io::stdout().write_all(text.as_bytes()), Path::new("standard output")),
            Self::Stderr => (io::stderr().write_all(text.as_bytes()), Path::new("standard error")),
            Self::File(file, path) => {
                // A later profile takes the place of the earlier one, except in a pipe or a device.
                let _ = file.set_len(0).and_then(|()| (&*file).rewind());
                ((&*file).write_all(text.as_bytes()), path.as_path())
            }
        };
        written.map_err(|cause| unwritable(place, &cause))
    }
}

fn unwritable(place: &Path, cause: &io::Error) -> Error {
    error!(Io, "cannot write the monitoring profile to {}: {cause}", place.display())
}
