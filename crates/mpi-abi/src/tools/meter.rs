//! What a handle to a performance variable holds. The totals are never reset, so handles do not disturb each other.

use super::counters::{Reader, monitoring};
use super::*;
use keel_pml::monitoring::Ledger;
use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;

/// The room for the value of `pml_monitoring_flush`.
const NAME_CAPACITY: usize = libc::PATH_MAX as usize;

pub(super) enum Meter {
    Counts(Counts),
    /// `pml_monitoring_flush`, with the ledger as it was when the handle was started.
    Phase {
        name: CString,
        start: Option<Ledger>,
    },
}

/// Adds up what the totals gain while it runs.
pub(super) struct Counts {
    totals: Reader,
    values: Vec<u64>,
    /// The totals that `values` is up to date with, while it runs.
    seen: Option<Vec<u64>>,
}

impl Counts {
    fn catch_up(&mut self) -> &mut Self {
        if let Some(seen) = &mut self.seen {
            for ((value, seen), total) in self.values.iter_mut().zip(seen).zip((self.totals)()) {
                *value = value.wrapping_add(total.saturating_sub(std::mem::replace(seen, total)));
            }
        }
        self
    }
}

impl Meter {
    /// It is stopped, and at zero.
    pub fn new(totals: Option<Reader>) -> Self {
        match totals {
            Some(totals) => Self::Counts(Counts { values: vec![0; totals().len()], totals, seen: None }),
            None => Self::Phase { name: CString::default(), start: None },
        }
    }

    pub fn count(&self) -> usize {
        if let Self::Counts(counts) = self { counts.values.len() } else { NAME_CAPACITY }
    }

    pub fn start(&mut self) -> Outcome {
        match self {
            Self::Counts(counts) if counts.seen.is_none() => counts.seen = Some((counts.totals)()),
            Self::Phase { start: start @ None, .. } => *start = Some(monitoring()?.ledger()),
            _ => {}
        }
        Ok(())
    }

    pub fn stop(&mut self) -> Outcome {
        match self {
            Self::Counts(counts) => counts.catch_up().seen = None,
            Self::Phase { name, start } => {
                if let Some(began) = start.as_ref().filter(|_| !name.is_empty()) {
                    // After a failure it runs on, so that the program can try another name.
                    keel_runtime::pml().report_traffic_since(began, OsStr::from_bytes(name.to_bytes()))?;
                }
                *start = None;
            }
        }
        Ok(())
    }

    pub fn reset(&mut self) -> Outcome {
        match self {
            Self::Counts(counts) => counts.catch_up().values.fill(0),
            Self::Phase { start: Some(start), .. } => *start = monitoring()?.ledger(),
            Self::Phase { start: None, .. } => {}
        }
        Ok(())
    }

    pub fn read(&mut self, buf: &mut ArrayMut<u8>) -> Outcome {
        let bytes = match self {
            Self::Counts(counts) => counts.catch_up().values.iter().flat_map(|value| value.to_ne_bytes()).collect(),
            Self::Phase { name, .. } => name.to_bytes_with_nul().to_vec(),
        };
        Ok(buf.set(&bytes)?)
    }

    /// What other threads send meanwhile is left for the next reading.
    pub fn read_and_reset(&mut self, buf: &mut ArrayMut<u8>) -> Outcome {
        if let Self::Phase { .. } = self {
            return Err(Refusal(MPI_T_ERR_PVAR_NO_ATOMIC));
        }
        self.read(buf)?;
        if let Self::Counts(counts) = self {
            counts.values.fill(0);
        }
        Ok(())
    }

    pub fn write(&mut self, buf: Address) -> Outcome {
        match self {
            Self::Counts(counts) => {
                // SAFETY: the caller's buffer holds a value of the variable.
                let given = unsafe { Array::<u64>::check(buf.cast(), "buf") }?;
                let given = given.get(counts.values.len())?;
                counts.catch_up().values.copy_from_slice(given);
            }
            Self::Phase { name, .. } => {
                let given = Some(text_at(buf)?).filter(|given| given.count_bytes() < NAME_CAPACITY);
                *name = given.ok_or(Refusal(MPI_T_ERR_INVALID))?.to_owned();
            }
        }
        Ok(())
    }
}
