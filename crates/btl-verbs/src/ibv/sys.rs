//! The functions of `shim.c`, and those of libibverbs that take only pointers and numbers.

use super::{Capacity, Completion, Path, Port, Span};
use std::ffi::{c_char, c_int, c_uint, c_void};

/// Any object of the library.
pub type Raw = *mut c_void;

pub const LOCAL_WRITE: c_uint = 1;
pub const REMOTE_WRITE: c_uint = 2;
pub const REMOTE_READ: c_uint = 4;
pub const REMOTE_ATOMIC: c_uint = 8;

pub const SIGNALLED: c_uint = 2;
pub const INLINE: c_uint = 8;

pub const WRITE: u32 = 0;
pub const READ: u32 = 4;
pub const COMPARE_SWAP: u32 = 5;
pub const FETCH_ADD: u32 = 6;

pub const EVENT_CQ_ERR: c_int = 0;
pub const EVENT_QP_FATAL: c_int = 1;
pub const EVENT_QP_ACCESS_ERR: c_int = 3;
pub const EVENT_DEVICE_FATAL: c_int = 8;
pub const EVENT_PORT_ERR: c_int = 10;
pub const EVENT_SRQ_ERR: c_int = 14;

pub const RETRIES_EXCEEDED: c_uint = 12;
pub const FORK_UNNEEDED: c_int = 2;

#[repr(C)]
pub struct Request {
    pub id: u64,
    pub remote_address: u64,
    pub operand: u64,
    pub replacement: u64,
    pub opcode: u32,
    pub remote_key: u32,
}

unsafe extern "C" {
    pub safe fn ibv_is_fork_initialized() -> c_int;
    pub safe fn ibv_fork_init() -> c_int;
    pub safe fn ibv_wc_status_str(status: c_uint) -> *const c_char;
    pub safe fn ibv_event_type_str(event: c_int) -> *const c_char;
    pub fn ibv_get_device_list(count: &mut c_int) -> *mut Raw;
    pub fn ibv_free_device_list(list: *mut Raw);
    pub fn ibv_get_device_name(device: Raw) -> *const c_char;
    pub fn ibv_open_device(device: Raw) -> Raw;
    pub fn ibv_close_device(context: Raw) -> c_int;
    pub fn ibv_alloc_pd(context: Raw) -> Raw;
    pub fn ibv_dealloc_pd(domain: Raw) -> c_int;
    pub fn ibv_create_comp_channel(context: Raw) -> Raw;
    pub fn ibv_destroy_comp_channel(channel: Raw) -> c_int;
    pub fn ibv_create_cq(context: Raw, depth: c_int, user: Raw, channel: Raw, vector: c_int) -> Raw;
    pub fn ibv_resize_cq(queue: Raw, depth: c_int) -> c_int;
    pub fn ibv_destroy_cq(queue: Raw) -> c_int;
    pub fn ibv_destroy_srq(queue: Raw) -> c_int;
    pub fn ibv_destroy_qp(pair: Raw) -> c_int;
    pub fn ibv_destroy_ah(route: Raw) -> c_int;
    pub fn ibv_dereg_mr(region: Raw) -> c_int;

    pub fn keel_ibv_capacity(context: Raw, out: &mut Capacity) -> c_int;
    pub fn keel_ibv_port(context: Raw, number: u8, out: &mut Port) -> c_int;
    pub fn keel_ibv_gid(context: Raw, port: u8, index: u8, gid: &mut [u8; 16], is_roce_v2: &mut bool) -> c_int;
    pub fn keel_ibv_event_descriptor(context: Raw) -> c_int;
    pub fn keel_ibv_channel_descriptor(channel: Raw) -> c_int;
    pub fn keel_ibv_next_event(context: Raw, subject: &mut u32) -> c_int;
    pub fn keel_ibv_register(domain: Raw, start: *mut u8, len: usize, rights: c_uint, keys: &mut [u32; 2]) -> Raw;
    pub fn keel_ibv_poll(queue: Raw, most: c_int, out: *mut Completion) -> c_int;
    pub fn keel_ibv_arm(queue: Raw) -> c_int;
    pub fn keel_ibv_create_shared(domain: Raw, depth: u32) -> Raw;
    pub fn keel_ibv_receive_shared(queue: Raw, buffers: *const Span, count: usize) -> c_int;
    pub fn keel_ibv_create_pair(domain: Raw, cq: Raw, shared: Raw, depth: u32, inline: u32, number: &mut u32) -> Raw;
    pub fn keel_ibv_create_route(domain: Raw, path: &Path) -> Raw;
    pub fn keel_ibv_start_datagrams(pair: Raw, port: u8, partition: u16, key: u32) -> c_int;
    pub fn keel_ibv_join(
        pair: Raw,
        path: &Path,
        partition: u16,
        rights: c_uint,
        own_sequence: u32,
        peer_number: u32,
        peer_sequence: u32,
    ) -> c_int;
    pub fn keel_ibv_halt(pair: Raw) -> c_int;
    pub fn keel_ibv_receive_datagram(pair: Raw, id: u64, parts: &[Span; 2]) -> c_int;
    pub fn keel_ibv_send_datagram(pair: Raw, id: u64, bytes: &Span, route: Raw, number: u32, key: u32) -> c_int;
    pub fn keel_ibv_send(pair: Raw, id: u64, parts: *const Span, count: c_int, note: u32, flags: c_uint) -> c_int;
    pub fn keel_ibv_access(pair: Raw, request: &Request, local: &Span) -> c_int;
}
