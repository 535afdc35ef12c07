//! The `verbs` component and its parameters.
//!
//! No RDMA hardware has been measured, so the default sizes come from reasoning, which `docs/verbs.md` gives.

use keel_btl::FRAMEWORK;
use keel_mca::{Component, Param};
use std::time::Duration;

/// The `verbs` component.
pub static COMPONENT: Component =
    Component::new(&FRAMEWORK, "verbs", 60, "InfiniBand and RoCE, through libibverbs.").aliases(&["openib"]).params(&[
        &IF_INCLUDE,
        &IF_EXCLUDE,
        &GID_INDEX,
        &PKEY_INDEX,
        &SERVICE_LEVEL,
        &TRAFFIC_CLASS,
        &FRAME_SIZE,
        &RECEIVE_BUFFERS,
        &MAX_INLINE,
        &EAGER_LIMIT,
        &RDMA_THRESHOLD,
        &RDMA_PIECE,
        &ACK_TIMEOUT,
        &CONNECT_NOTICE,
        &CONNECT_TIMEOUT,
    ]);

/// The ports that may be used.
pub static IF_INCLUDE: Param<String> = Param::text(
    "btl_verbs_if_include",
    "",
    "The devices or ports to choose from, best first, as in mlx5_0,mlx5_1:2. If empty, the fastest active port is \
     used.",
);

/// The ports that may not be used.
pub static IF_EXCLUDE: Param<String> =
    Param::text("btl_verbs_if_exclude", "", "The devices or ports never to use, written as for btl_verbs_if_include.");

/// The port's address.
pub static GID_INDEX: Param<i64> = Param::integer(
    "btl_verbs_gid_index",
    -1,
    -1..=255,
    "The entry of the port's GID table to use. With -1 each host picks its own, preferring a routable RoCE v2 \
     address.",
);

/// The partition.
pub static PKEY_INDEX: Param<i64> =
    Param::integer("btl_verbs_pkey_index", 0, 0..=65535, "The entry of the port's partition table to use.");

/// The service level.
pub static SERVICE_LEVEL: Param<i64> =
    Param::integer("btl_verbs_service_level", 0, 0..=15, "The service level of every packet.");

/// The traffic class.
pub static TRAFFIC_CLASS: Param<i64> = Param::integer(
    "btl_verbs_traffic_class",
    0,
    0..=255,
    "The traffic class of every packet that carries GIDs. On RoCE v2 it is four times the DSCP value.",
);

/// The payload of a buffer.
pub static FRAME_SIZE: Param<usize> = Param::size(
    "btl_verbs_frame_size",
    8 << 10,
    1 << 10..=1 << 20,
    "The bytes of a message that one send or receive buffer holds. Every process must have the same.",
);

/// The depth of the shared receive queue.
pub static RECEIVE_BUFFERS: Param<i64> = Param::integer(
    "btl_verbs_receive_buffers",
    512,
    4..=65536,
    "The receive buffers that all of a process's peers share. It has a quarter as many send buffers, and fewer of \
     both under a low locked-memory limit.",
);

/// The longest inline send.
pub static MAX_INLINE: Param<usize> = Param::size(
    "btl_verbs_max_inline",
    220,
    0..=1 << 10,
    "The longest frame, with its header of 16 bytes, to put inside its work request. A device that takes less gets \
     less.",
);

/// The longest eager message.
pub static EAGER_LIMIT: Param<usize> = Param::size(
    "btl_verbs_eager_limit",
    32 << 10,
    0..=1 << 30,
    "The longest message to send before its receiver has asked for it.",
);

/// The shortest message to register.
pub static RDMA_THRESHOLD: Param<usize> = Param::size(
    "btl_verbs_rdma_threshold",
    128 << 10,
    0..=1 << 40,
    "The shortest message that its receiver reads by RDMA. Shorter ones are copied, which saves registering their \
     memory.",
);

/// The step of the registration pipeline.
pub static RDMA_PIECE: Param<usize> = Param::size(
    "btl_verbs_rdma_piece",
    1 << 20,
    4 << 10..=1 << 30,
    "How much of its own memory a process registers at a time for an RDMA transfer. Four such pieces may be under \
     way.",
);

/// When a packet is sent again.
pub static ACK_TIMEOUT: Param<i64> = Param::integer(
    "btl_verbs_ack_timeout",
    18,
    1..=31,
    "A packet is sent again after 4.096 microseconds times two to this power. Six repeats without an answer end \
     the connection.",
);

/// When a silent peer is mentioned.
pub static CONNECT_NOTICE: Param<Duration> = Param::seconds(
    "btl_verbs_connect_notice",
    Duration::from_secs(60),
    "How long a peer may leave a first contact unanswered before a notice names both ends. Zero means no notice.",
);

/// When a silent peer is given up.
pub static CONNECT_TIMEOUT: Param<Duration> = Param::seconds(
    "btl_verbs_connect_timeout",
    Duration::ZERO,
    "How long a peer may leave a first contact unanswered before that is an error. Zero means for ever, since a \
     peer that computes does not answer.",
);
