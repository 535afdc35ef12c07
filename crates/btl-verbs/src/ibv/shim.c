/* The part of libibverbs that is inline functions, macros and structures which change between releases, as plain
 * functions on small structures. sys.rs declares the same. Failures are reported as libibverbs reports them: by a null
 * pointer and errno, or by an error number. */

#include <endian.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Rust reads completions and writes gather lists in place. */
_Static_assert(sizeof(struct ibv_wc) == 48 && offsetof(struct ibv_wc, status) == 8, "Completion");
_Static_assert(offsetof(struct ibv_wc, byte_len) == 20 && offsetof(struct ibv_wc, qp_num) == 28, "Completion");
_Static_assert(sizeof(struct ibv_sge) == 16 && offsetof(struct ibv_sge, lkey) == 12, "Span");

enum { LONGEST_BATCH = 32, RETRY_FOR_EVER = 7, RNR_DELAY_640_US = 12, HOP_LIMIT = 255 };
/* Hardware allows seven, but soft-RoCE takes that to mean for ever, and would never notice a dead peer. */
enum { MOST_RETRIES = 6 };

struct capacity {
    uint32_t queue_depth, shared_depth, completions;
    uint8_t ports, reads;
    bool has_atomics, is_infiniband;
};

struct port {
    uint32_t longest_message, gid_count;
    uint16_t lid;
    uint8_t mtu, width, speed;
    bool is_active, is_ethernet, needs_gid;
};

struct path {
    uint8_t gid[16];
    uint16_t lid;
    uint8_t port, gid_index, service_level, traffic_class, mtu, reads, ack_timeout;
    bool is_global;
};

struct request {
    uint64_t id, remote_address, operand, replacement;
    uint32_t opcode, remote_key;
};

int keel_ibv_capacity(struct ibv_context *context, struct capacity *out) {
    struct ibv_device_attr it;
    int error = ibv_query_device(context, &it);
    if (error) return error;
    int reads = it.max_qp_rd_atom < it.max_qp_init_rd_atom ? it.max_qp_rd_atom : it.max_qp_init_rd_atom;
    *out = (struct capacity){.queue_depth = it.max_qp_wr,
                             .shared_depth = it.max_srq ? it.max_srq_wr : 0,
                             .completions = it.max_cqe,
                             .ports = it.phys_port_cnt,
                             .reads = reads < 16 ? reads : 16,
                             .has_atomics = it.atomic_cap != IBV_ATOMIC_NONE,
                             .is_infiniband = context->device->transport_type == IBV_TRANSPORT_IB};
    return 0;
}

int keel_ibv_port(struct ibv_context *context, uint8_t number, struct port *out) {
    struct ibv_port_attr it;
    int error = ibv_query_port(context, number, &it);
    if (error) return error;
    *out = (struct port){.longest_message = it.max_msg_sz,
                         .gid_count = it.gid_tbl_len,
                         .lid = it.lid,
                         .mtu = it.active_mtu,
                         .width = it.active_width,
                         .speed = it.active_speed,
                         .is_active = it.state == IBV_PORT_ACTIVE,
                         .is_ethernet = it.link_layer == IBV_LINK_LAYER_ETHERNET,
                         .needs_gid = it.flags & IBV_QPF_GRH_REQUIRED};
    return 0;
}

int keel_ibv_gid(struct ibv_context *context, uint8_t port, uint8_t index, uint8_t gid[16], bool *is_roce_v2) {
    struct ibv_gid_entry it;
    int error = ibv_query_gid_ex(context, port, index, &it, 0);
    if (error) return error;
    memcpy(gid, it.gid.raw, sizeof it.gid.raw);
    *is_roce_v2 = it.gid_type == IBV_GID_TYPE_ROCE_V2;
    return 0;
}

int keel_ibv_event_descriptor(struct ibv_context *context) { return context->async_fd; }

int keel_ibv_channel_descriptor(struct ibv_comp_channel *channel) { return channel->fd; }

/* The next asynchronous event's type, or -1. Its subject is the number of a queue pair or of a port. */
int keel_ibv_next_event(struct ibv_context *context, uint32_t *subject) {
    struct ibv_async_event event;
    if (ibv_get_async_event(context, &event)) return -1;
    switch (event.event_type) {
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR: *subject = event.element.qp->qp_num; break;
    case IBV_EVENT_PORT_ERR: *subject = event.element.port_num; break;
    default: *subject = 0;
    }
    ibv_ack_async_event(&event);
    return event.event_type;
}

struct ibv_mr *keel_ibv_register(struct ibv_pd *domain, void *start, size_t len, unsigned rights, uint32_t keys[2]) {
    struct ibv_mr *region = ibv_reg_mr(domain, start, len, rights);
    if (region) keys[0] = region->lkey, keys[1] = region->rkey;
    return region;
}

int keel_ibv_poll(struct ibv_cq *queue, int most, struct ibv_wc *out) { return ibv_poll_cq(queue, most, out); }

int keel_ibv_arm(struct ibv_cq *queue) {
    struct ibv_cq *signalled;
    void *unused;
    while (!ibv_get_cq_event(queue->channel, &signalled, &unused)) ibv_ack_cq_events(signalled, 1);
    return ibv_req_notify_cq(queue, 0);
}

struct ibv_srq *keel_ibv_create_shared(struct ibv_pd *domain, uint32_t depth) {
    return ibv_create_srq(domain, &(struct ibv_srq_init_attr){.attr = {.max_wr = depth, .max_sge = 1}});
}

/* One call for up to LONGEST_BATCH buffers. A completion's id is its buffer's address. */
int keel_ibv_receive_shared(struct ibv_srq *queue, struct ibv_sge *buffers, size_t count) {
    struct ibv_recv_wr chain[LONGEST_BATCH], *next = NULL, *bad;
    if (count == 0 || count > LONGEST_BATCH) return EINVAL;
    while (count--) {
        chain[count] = (struct ibv_recv_wr){buffers[count].addr, next, &buffers[count], 1};
        next = &chain[count];
    }
    return ibv_post_srq_recv(queue, next, &bad);
}

/* A reliable pair if it is given a shared receive queue, and else a datagram pair. */
struct ibv_qp *keel_ibv_create_pair(struct ibv_pd *domain, struct ibv_cq *completions, struct ibv_srq *shared,
                                    uint32_t depth, uint32_t inline_limit, uint32_t *number) {
    struct ibv_qp_init_attr it = {.send_cq = completions,
                                  .recv_cq = completions,
                                  .srq = shared,
                                  .qp_type = shared ? IBV_QPT_RC : IBV_QPT_UD,
                                  .cap = {.max_send_wr = depth, .max_send_sge = 2, .max_inline_data = inline_limit}};
    if (!shared) it.cap.max_recv_wr = depth, it.cap.max_recv_sge = 2;
    struct ibv_qp *pair = ibv_create_qp(domain, &it);
    if (pair) *number = pair->qp_num;
    return pair;
}

static int enter(struct ibv_qp *pair, enum ibv_qp_state state, struct ibv_qp_attr *it, int mask) {
    it->qp_state = state;
    return ibv_modify_qp(pair, it, IBV_QP_STATE | mask);
}

static struct ibv_ah_attr vector(const struct path *path) {
    struct ibv_ah_attr it = {
        .grh = {.sgid_index = path->gid_index, .hop_limit = HOP_LIMIT, .traffic_class = path->traffic_class},
        .dlid = path->lid,
        .sl = path->service_level,
        .is_global = path->is_global,
        .port_num = path->port};
    memcpy(it.grh.dgid.raw, path->gid, sizeof path->gid);
    return it;
}

struct ibv_ah *keel_ibv_create_route(struct ibv_pd *domain, const struct path *path) {
    struct ibv_ah_attr it = vector(path);
    return ibv_create_ah(domain, &it);
}

int keel_ibv_start_datagrams(struct ibv_qp *pair, uint8_t port, uint16_t partition, uint32_t key) {
    struct ibv_qp_attr it = {.port_num = port, .pkey_index = partition, .qkey = key};
    int error = enter(pair, IBV_QPS_INIT, &it, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
    if (!error) error = enter(pair, IBV_QPS_RTR, &it, 0);
    return error ? error : enter(pair, IBV_QPS_RTS, &it, IBV_QP_SQ_PSN);
}

int keel_ibv_join(struct ibv_qp *pair, const struct path *path, uint16_t partition, unsigned rights,
                  uint32_t own_sequence, uint32_t peer_number, uint32_t peer_sequence) {
    struct ibv_qp_attr it = {.port_num = path->port,
                             .pkey_index = partition,
                             .qp_access_flags = rights,
                             .ah_attr = vector(path),
                             .path_mtu = path->mtu,
                             .dest_qp_num = peer_number,
                             .rq_psn = peer_sequence,
                             .sq_psn = own_sequence,
                             .max_dest_rd_atomic = path->reads,
                             .max_rd_atomic = path->reads,
                             .min_rnr_timer = RNR_DELAY_640_US,
                             .rnr_retry = RETRY_FOR_EVER,
                             .retry_cnt = MOST_RETRIES,
                             .timeout = path->ack_timeout};
    int to_receive = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                     IBV_QP_MIN_RNR_TIMER;
    int to_send = IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT;
    int error = enter(pair, IBV_QPS_INIT, &it, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    if (!error) error = enter(pair, IBV_QPS_RTR, &it, to_receive);
    return error ? error : enter(pair, IBV_QPS_RTS, &it, to_send);
}

int keel_ibv_halt(struct ibv_qp *pair) { return enter(pair, IBV_QPS_ERR, &(struct ibv_qp_attr){0}, 0); }

int keel_ibv_receive_datagram(struct ibv_qp *pair, uint64_t id, struct ibv_sge parts[2]) {
    struct ibv_recv_wr *bad;
    return ibv_post_recv(pair, &(struct ibv_recv_wr){id, NULL, parts, 2}, &bad);
}

int keel_ibv_send_datagram(struct ibv_qp *pair, uint64_t id, struct ibv_sge *bytes, struct ibv_ah *route,
                           uint32_t number, uint32_t key) {
    struct ibv_send_wr *bad, it = {.wr_id = id,
                                   .sg_list = bytes,
                                   .num_sge = 1,
                                   .opcode = IBV_WR_SEND,
                                   .send_flags = IBV_SEND_SIGNALED,
                                   .wr.ud = {route, number, key}};
    return ibv_post_send(pair, &it, &bad);
}

int keel_ibv_send(struct ibv_qp *pair, uint64_t id, struct ibv_sge *parts, int count, uint32_t note, unsigned flags) {
    /* No initializer: it would clear 128 bytes, of which a send reads 40. */
    struct ibv_send_wr *bad, it;
    it.wr_id = id;
    it.next = NULL;
    it.sg_list = parts;
    it.num_sge = count;
    it.opcode = IBV_WR_SEND_WITH_IMM;
    it.send_flags = flags;
    it.imm_data = htobe32(note);
    return ibv_post_send(pair, &it, &bad);
}

int keel_ibv_access(struct ibv_qp *pair, const struct request *request, struct ibv_sge *local) {
    struct ibv_send_wr *bad, it = {.wr_id = request->id,
                                   .sg_list = local,
                                   .num_sge = local->length > 0,
                                   .opcode = request->opcode,
                                   .send_flags = IBV_SEND_SIGNALED};
    if (it.opcode == IBV_WR_RDMA_READ || it.opcode == IBV_WR_RDMA_WRITE) {
        it.wr.rdma.remote_addr = request->remote_address;
        it.wr.rdma.rkey = request->remote_key;
    } else {
        it.wr.atomic.remote_addr = request->remote_address;
        it.wr.atomic.rkey = request->remote_key;
        it.wr.atomic.compare_add = request->operand;
        it.wr.atomic.swap = request->replacement;
    }
    return ibv_post_send(pair, &it, &bad);
}

/* The constants that sys.rs repeats. */
_Static_assert(IBV_ACCESS_LOCAL_WRITE == 1 && IBV_ACCESS_REMOTE_WRITE == 2, "rights");
_Static_assert(IBV_ACCESS_REMOTE_READ == 4 && IBV_ACCESS_REMOTE_ATOMIC == 8, "rights");
_Static_assert(IBV_SEND_SIGNALED == 2 && IBV_SEND_INLINE == 8, "flags");
_Static_assert(IBV_WR_RDMA_WRITE == 0 && IBV_WR_RDMA_READ == 4, "opcodes");
_Static_assert(IBV_WR_ATOMIC_CMP_AND_SWP == 5 && IBV_WR_ATOMIC_FETCH_AND_ADD == 6, "opcodes");
_Static_assert(IBV_EVENT_CQ_ERR == 0 && IBV_EVENT_QP_FATAL == 1 && IBV_EVENT_QP_ACCESS_ERR == 3, "events");
_Static_assert(IBV_EVENT_DEVICE_FATAL == 8 && IBV_EVENT_PORT_ERR == 10 && IBV_EVENT_SRQ_ERR == 14, "events");
_Static_assert(IBV_WC_RETRY_EXC_ERR == 12 && IBV_FORK_UNNEEDED == 2, "statuses");
