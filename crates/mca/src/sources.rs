//! Where settings come from. Gathering them reads the environment once and looks for two files.

use crate::{Registry, file};
use keel_base::Result;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

/// Carries a job's `--mca` options from mpiexec to its ranks, as `name=value` lines.
pub(crate) const OPTIONS_VARIABLE: &str = "KEEL_JOB_MCA";
/// Carries fingerprints of the notices that mpiexec has printed.
pub(crate) const NOTICES_VARIABLE: &str = "KEEL_JOB_NOTICES";

const OWN_PREFIX: &str = "KEEL_MCA_";
const OPEN_MPI_PREFIX: &str = "OMPI_MCA_";

/// Where a parameter got its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The program, through `MPI_T_cvar_write`.
    Program,
    /// An `--mca` option.
    CommandLine,
    /// The environment variable of this name.
    Environment(String),
    /// A parameter file.
    File {
        /// Which file.
        path: PathBuf,
        /// Which line, counted from 1.
        line: usize,
    },
    /// Nothing set it.
    Default,
}

impl Origin {
    /// The variable, if it may have been meant for Open MPI alone.
    pub(crate) fn inherited_variable(&self) -> Option<&str> {
        match self {
            Self::Environment(name) if name.starts_with(OPEN_MPI_PREFIX) => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Program => write!(formatter, "MPI_T_cvar_write"),
            Self::CommandLine => write!(formatter, "command line (--mca)"),
            Self::Environment(name) => write!(formatter, "environment ({name})"),
            Self::File { path, line } => write!(formatter, "{}:{line}", path.display()),
            Self::Default => write!(formatter, "default"),
        }
    }
}

/// A setting as it was written.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub name: String,
    pub text: String,
    pub origin: Origin,
}

impl Assignment {
    pub fn new(name: &str, text: &str, origin: Origin) -> Self {
        Self { name: name.trim().to_owned(), text: text.trim().to_owned(), origin }
    }
}

/// The places that a process takes its settings from. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    options: Vec<Assignment>,
    environment: Vec<(OsString, OsString)>,
    pub(crate) prefix: Option<PathBuf>,
}

impl Sources {
    /// Those of a rank or a singleton whose library is installed under `prefix`.
    pub fn of_process(prefix: Option<&Path>) -> Self {
        Self::new(prefix, std::env::vars_os())
    }

    /// The same for any environment. Of two variables with one name, the later counts.
    pub fn new(prefix: Option<&Path>, environment: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let environment = environment.into_iter().collect();
        let mut sources = Self { options: Vec::new(), environment, prefix: prefix.map(Path::to_owned) };
        let handed = sources.variable(OPTIONS_VARIABLE).unwrap_or_default().to_string_lossy().into_owned();
        sources.set_options(handed.lines().filter_map(|line| line.split_once('=')));
        sources
    }

    /// Starts a new job with these `--mca` options. Those of an enclosing job no longer count.
    pub fn with_options(mut self, options: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        self.environment.retain(|(name, _)| name != NOTICES_VARIABLE);
        self.set_options(options);
        self
    }

    /// Adds what the program has set, which beats everything else.
    pub fn with_writes<'a>(mut self, writes: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        self.options.extend(writes.into_iter().map(|(name, text)| Assignment::new(name, text, Origin::Program)));
        self
    }

    /// The user's parameter file, then the site's. They need not exist.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let directory = |name| self.variable(name).map(Path::new).filter(|path| path.is_absolute());
        let config =
            directory("XDG_CONFIG_HOME").map(Path::to_owned).or_else(|| Some(directory("HOME")?.join(".config")));
        let site = self.prefix.as_ref().map(|prefix| prefix.join("etc/keel-mca-params.conf"));
        config.map(|config| config.join("keel/mca-params.conf")).into_iter().chain(site)
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.environment.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_os_str())
    }

    /// Every assignment, strongest first. On a command line and in a file, the last is the strongest.
    pub(crate) fn assignments(&self, registry: &Registry) -> Result<Vec<Assignment>> {
        let mut all: Vec<_> = self.options.iter().rev().cloned().collect();
        for prefix in [OWN_PREFIX, OPEN_MPI_PREFIX] {
            let mut named: Vec<_> = (self.environment.iter())
                .filter_map(|(variable, _)| variable.to_str())
                .filter_map(|variable| Some((variable.strip_prefix(prefix)?, variable)))
                .collect();
            // The environment has no order of its own, so a parameter's own name beats its other spellings.
            named.sort_by_cached_key(|&(name, _)| (registry.find(name).is_none_or(|spec| spec.name != name), name));
            named.dedup();
            all.extend(named.into_iter().map(|(name, variable)| self.read_variable(name, variable)));
        }
        for spec in registry.specs() {
            if let Some(variable) = spec.variable.filter(|name| self.variable(name).is_some()) {
                all.push(self.read_variable(spec.name, variable));
            }
        }
        for path in self.files() {
            all.extend(file::read(&path)?.into_iter().rev());
        }
        Ok(all)
    }

    fn read_variable(&self, name: &str, variable: &str) -> Assignment {
        let text = self.variable(variable).unwrap_or_default().to_string_lossy();
        Assignment::new(name, &text, Origin::Environment(variable.to_owned()))
    }

    fn set_options(&mut self, options: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) {
        let options = options.into_iter();
        self.options =
            options.map(|(name, text)| Assignment::new(name.as_ref(), text.as_ref(), Origin::CommandLine)).collect();
    }
}
