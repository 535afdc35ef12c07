//! The vocabulary that every layer shares: errors and the names of processes.

#![forbid(unsafe_code)]

mod class;
mod error;
mod process;

pub use class::ErrorClass;
pub use error::{Error, Result};
pub use process::{Members, ProcessName};
