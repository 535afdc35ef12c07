//! Transports in shared objects, behind the C interface of `include/keel/btl.h`.
//!
//! On the host's side, [`load`] makes a [`Transport`](keel_btl::Transport) of a plug-in. On the plug-in's side,
//! [`export!`] makes a plug-in of a `Transport`. Only C types cross between the two, so they need not share a compiler
//! or an allocator, and neither allocates for a message.

pub mod abi;
pub mod bundled;
#[doc(hidden)]
pub mod guest;
mod host;
mod library;
mod text;

pub use host::Plugin;
pub use library::load;
