//! Tests of an installed Keel, a module to an area. They share one executable to keep the link time down.

mod attributes;
mod chaos;
mod collectives;
mod communicators;
mod datatype;
mod detection;
mod environment;
mod errors;
mod faults;
mod finalize;
mod groups;
mod harness;
mod info;
mod installation;
mod launch;
mod monitoring;
mod ofi;
mod parameters;
mod point_to_point;
mod shared_memory;
mod tcp;
mod threads;
mod tools;
mod transports;
mod wrappers;
