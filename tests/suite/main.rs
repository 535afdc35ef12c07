//! Tests of an installed Keel, a module to an area. They share one executable to keep the link time down.

mod collectives;
mod datatype;
mod harness;
mod installation;
mod parameters;
mod point_to_point;
mod shared_memory;
mod threads;
mod wrappers;
