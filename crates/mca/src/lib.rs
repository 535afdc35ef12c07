//! The modular component architecture: frameworks, their components, and typed parameters.
//!
//! Each is declared as a static beside the code that uses it and listed in a [`Registry`]. [`Settings::load`] checks
//! all that the user has set against the registry, so reading a parameter afterwards cannot fail.
//!
//! ```
//! use keel_mca::{Component, Framework, Param, Registry, Settings};
//!
//! static LIMIT: Param<usize> = Param::size("btl_shm_eager_limit", 4096, 0..=1 << 20, "The longest eager message.");
//! static BTL: Framework = Framework::new("btl", "Transports.");
//! static SHM: Component = Component::new(&BTL, "shm", 50, "Shared memory.").aliases(&["sm"]).params(&[&LIMIT]);
//! static REGISTRY: Registry = Registry { frameworks: &[&BTL], components: &[&SHM], params: &[] };
//!
//! let settings = Settings::from_pairs(&REGISTRY, &[("btl", "sm"), ("btl_sm_eager_limit", "16k")])?;
//! assert_eq!(settings.get(&LIMIT), 16384);
//! assert!(settings.selected(&BTL)[0].explicit);
//! # Ok::<(), keel_base::Error>(())
//! ```

#![forbid(unsafe_code)]

mod file;
mod installed;
mod manifest;
mod open_mpi;
mod param;
mod registry;
mod selection;
mod settings;
mod sources;
mod value;

pub use installed::COMPONENT_PATH;
pub use param::{Choice, Declared, Param, Spec};
pub use registry::{Component, Framework, Registry};
pub use selection::Selected;
pub use settings::{MAX_VALUE_BYTES, Settings};
pub use sources::{Origin, Sources};
pub use value::{Kind, Value};
