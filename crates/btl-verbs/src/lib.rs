//! The `verbs` transport: InfiniBand and RoCE through libibverbs.
//!
//! A process has one completion queue, one shared receive queue, one datagram pair on which connections are arranged,
//! and a reliable pair for each peer that it talks to. It has no thread of its own.
//!
//! | modules | their job |
//! |---|---|
//! | `handshake`, `flow` | when to greet, send, signal and return credit: state machines with no I/O and no clock |
//! | `address`, `greeting`, `tag` | what is published, what is sent, and what completions carry |
//! | `selection`, `pinning` | which port and GID to use, and how much memory to lock |
//! | `transport` | the [`Transport`](keel_btl::Transport) made of those |
//! | `ibv` | libibverbs as owned values |

#![cfg(feature = "native")]

mod address;
mod flow;
mod greeting;
mod handshake;
mod ibv;
mod pinning;
#[cfg(test)]
mod properties;
mod selection;
#[cfg(all(test, feature = "soft-roce"))]
mod soft_roce;
mod tag;
mod transport;

pub use transport::{Verbs, open};

keel_btl_plugin::export!(keel_btl_plugin::bundled::verbs::COMPONENT, open);
