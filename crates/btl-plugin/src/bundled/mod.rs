//! The components of the plug-ins that come with Keel.
//!
//! They are declared apart from their code, so that every installation checks and documents their parameters in the
//! same way, whether or not it could build them, and without loading them.

pub mod ofi;
pub mod verbs;
