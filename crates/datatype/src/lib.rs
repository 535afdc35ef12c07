//! Datatypes: where a message's bytes lie in memory, what they mean, and how to combine them.
//!
//! A [`Datatype`] is compiled once from a [`Recipe`] into three independent views: its bounds, a layout tree that knows
//! only bytes, and a signature that knows only element types. None grows with a repeat count. A [`Buffer`] joins a
//! datatype to memory and moves any range of its packed form. An [`Op`] bound to a datatype is a [`Reducer`].

mod arrays;
mod basis;
mod bounds;
mod buffer;
mod bytes;
mod datatype;
mod external;
mod fortran;
mod geometry;
mod layout;
mod named;
mod recipe;
mod reduce;
mod runs;
mod signature;
mod stored;

pub use arrays::{Distribution, Order, Share, Slice};
pub use basis::Basis;
pub use buffer::Buffer;
pub use bytes::{Copier, copy_bytes};
pub use datatype::{Datatype, MAX_NESTING};
pub use fortran::TypeClass;
pub use layout::Succession;
pub use named::Named;
pub use recipe::{Block, Recipe, Unit};
pub use reduce::{Op, Operator, Reducer, UserFunction};
pub use runs::Runs;
pub use stored::{Prefix, Storage};
