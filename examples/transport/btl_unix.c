/* A whole transport for Keel, over Unix sockets. docs/writing-a-transport.md walks through it.
 *
 *     cc -shared -fPIC -O2 -I PREFIX/include btl_unix.c -o btl_unix.so
 *
 * Each direction between two processes is a connection of its own, so both may connect at once. A connection carries
 * a hello, then one packet for each frame, then a goodbye. The kernel keeps packets whole and in order, and its
 * socket buffers are the only queue. */

#define _GNU_SOURCE
#include <errno.h>
#include <keel/btl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { PAYLOAD = 16384, SEND_BUFFER = 65536, EVENTS = 16, PACKETS_PER_POLL = 16 };

/* A socket without a file is visible within one network namespace of one running kernel. */
struct address {
    struct {
        char boot[40];
        uint64_t namespace;
    } scope;
    socklen_t length;
    struct sockaddr_un socket;
};

struct hello {
    uint8_t secret[KEEL_BTL_SECRET_SIZE];
    keel_btl_name name;
};

struct packet {
    keel_btl_words header;
    uint8_t bytes[PAYLOAD];
};

struct link {
    int socket;
    enum { STRANGER, INBOUND, OUTBOUND } kind;
    keel_btl_peer peer;
    struct link *next;
};

struct transport {
    const keel_btl_site *site;
    struct address address;
    int listener, epoll;
    struct link *links;
    struct packet received, packed;
    uint64_t frames_sent;
};

static bool fail(char *reason, const char *action) {
    snprintf(reason, KEEL_BTL_TEXT_SIZE, "cannot %s: %s", action, strerror(errno));
    return false;
}

/* An outbound link is watched only while it is full. */
static void watch(struct transport *self, struct link *link, uint32_t events) {
    epoll_ctl(self->epoll, EPOLL_CTL_MOD, link->socket, &(struct epoll_event){events, {.ptr = link}});
}

static bool add_link(struct transport *self, struct link fields) {
    struct link *link = malloc(sizeof *link);
    struct epoll_event event = {fields.kind == OUTBOUND ? EPOLLONESHOT : EPOLLIN, {.ptr = link}};
    if (!link || epoll_ctl(self->epoll, EPOLL_CTL_ADD, fields.socket, &event) != 0) {
        free(link);
        close(fields.socket);
        return false;
    }
    *link = fields;
    link->next = self->links;
    self->links = link;
    return true;
}

static void remove_link(struct transport *self, struct link *link) {
    struct link **place = &self->links;
    while (*place != link) place = &(*place)->next;
    *place = link->next;
    /* A forked child may hold the socket open, so closing it would not be enough. */
    epoll_ctl(self->epoll, EPOLL_CTL_DEL, link->socket, NULL);
    close(link->socket);
    free(link);
}

static void unix_destroy(void *context) {
    struct transport *self = context;
    while (self->links) remove_link(self, self->links);
    if (self->listener >= 0) close(self->listener);
    if (self->epoll >= 0) close(self->epoll);
    free(self);
}

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool find_scope(struct address *address) {
    struct stat namespace;
    if (stat("/proc/self/ns/net", &namespace) != 0) return false;
    address->scope.namespace = namespace.st_ino;
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool found = file && fgets(address->scope.boot, sizeof address->scope.boot, file);
    if (file) fclose(file);
    return found;
}

/* Binding to no name makes the kernel choose one. */
static bool start_listening(struct transport *self) {
    struct sockaddr *name = (struct sockaddr *)&self->address.socket;
    name->sa_family = AF_UNIX;
    self->address.length = sizeof self->address.socket;
    return (self->listener = new_socket()) >= 0 && bind(self->listener, name, sizeof(sa_family_t)) == 0 &&
           listen(self->listener, SOMAXCONN) == 0 && getsockname(self->listener, name, &self->address.length) == 0 &&
           (self->epoll = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
           epoll_ctl(self->epoll, EPOLL_CTL_ADD, self->listener, &(struct epoll_event){EPOLLIN, {.ptr = NULL}}) == 0;
}

static bool unix_open(const keel_btl_site *site, keel_btl_module *module, char *reason) {
    if (!site->is_asked_for) {
        snprintf(reason, KEEL_BTL_TEXT_SIZE, "it is used only when the parameter btl names it");
        return false;
    }
    struct transport *self = calloc(1, sizeof *self);
    if (!self) return fail(reason, "allocate memory");
    self->site = site;
    self->listener = self->epoll = -1;
    if (!find_scope(&self->address) || !start_listening(self)) {
        fail(reason, "listen on a Unix socket");
        unix_destroy(self);
        return false;
    }
    site->publish(site->context, &self->address, sizeof self->address);
    module->self = self;
    module->payload_limit = PAYLOAD;
    module->eager_limit = site->parameter(site->context, "btl_unix_eager_limit")->number;
    module->descriptor = self->epoll;
    snprintf(module->description, sizeof module->description, "eager up to %zu bytes", module->eager_limit);
    return true;
}

static bool look_up(struct transport *self, keel_btl_name name, struct address *address, struct hello *hello,
                    char *reason) {
    keel_btl_contact contact;
    if (!self->site->contact(self->site->context, name, &contact, reason)) return false;
    memcpy(address, contact.address, sizeof *address);
    memcpy(hello->secret, contact.secret, sizeof hello->secret);
    hello->name = self->site->name;
    if (contact.length == sizeof *address && !memcmp(&address->scope, &self->address.scope, sizeof address->scope))
        return true;
    snprintf(reason, KEEL_BTL_TEXT_SIZE, "the two do not share a kernel and a network namespace");
    return false;
}

static bool unix_reaches(void *context, keel_btl_name name, char *reason) {
    return look_up(context, name, &(struct address){0}, &(struct hello){0}, reason);
}

static int set_send_buffer(int socket, int bytes) {
    return setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
}

static bool unix_connect(void *context, keel_btl_peer peer, keel_btl_name name, char *reason) {
    struct address address;
    struct hello hello;
    if (!look_up(context, name, &address, &hello, reason)) return false;
    int socket = new_socket();
    if (socket < 0) return fail(reason, "make a socket");
    if (set_send_buffer(socket, SEND_BUFFER) != 0 ||
        connect(socket, (struct sockaddr *)&address.socket, address.length) != 0 ||
        send(socket, &hello, sizeof hello, MSG_NOSIGNAL) < 0) {
        fail(reason, "connect");
        close(socket);
        return false;
    }
    return add_link(context, (struct link){socket, OUTBOUND, peer, NULL}) || fail(reason, "watch a socket");
}

static bool unix_send(void *context, keel_btl_peer peer, keel_btl_words header, const keel_btl_payload *payload) {
    struct transport *self = context;
    struct link *link = self->links;
    while (link && !(link->kind == OUTBOUND && link->peer == peer)) link = link->next;
    if (!link) return true;

    if (!payload->bytes) payload->pack(payload->source, self->packed.bytes);
    void *bytes = payload->bytes ? (void *)payload->bytes : self->packed.bytes;
    struct iovec parts[] = {{&header, sizeof header}, {bytes, payload->length}};
    if (sendmsg(link->socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL) >= 0) {
        self->frames_sent++;
    } else if (errno != EPIPE && errno != ECONNRESET) {
        watch(self, link, EPOLLOUT | EPOLLONESHOT);
        return false;
    }
    return true;
}

static void unix_forget(void *context, keel_btl_peer peer) {
    struct transport *self = context;
    for (struct link *link = self->links, *next; link; link = next) {
        next = link->next;
        if (link->kind != STRANGER && link->peer == peer) remove_link(self, link);
    }
}

/* It takes the same time wherever a guess is wrong. */
static bool knows_secret(const struct transport *self, const struct hello *hello) {
    uint8_t difference = 0;
    for (int at = 0; at < KEEL_BTL_SECRET_SIZE; at++) difference |= hello->secret[at] ^ self->site->secret[at];
    return difference == 0;
}

static void greet(struct transport *self, struct link *link, const keel_btl_sink *sink) {
    struct hello hello;
    ssize_t length = recv(link->socket, &hello, sizeof hello, MSG_TRUNC);
    if (length == sizeof hello && knows_secret(self, &hello)) {
        link->kind = INBOUND;
        link->peer = sink->admit(sink->context, hello.name);
    } else if (length >= 0 || errno != EAGAIN) {
        remove_link(self, link);
    }
}

/* False if the peer has gone, and its links with it. */
static bool deliver(struct transport *self, struct link *link, const keel_btl_sink *sink) {
    struct packet *packet = &self->received;
    keel_btl_peer peer = link->peer;
    for (int count = 0; count < PACKETS_PER_POLL; count++) {
        ssize_t length = recv(link->socket, packet, sizeof *packet, 0);
        if (length < 0 && errno == EAGAIN) break;
        if (length < (ssize_t)sizeof packet->header) {
            unix_forget(self, peer);
            if (length == 1) sink->closed(sink->context, peer);
            else sink->failed(sink->context, peer, "its socket closed without a goodbye");
            return false;
        }
        if (!sink->receive(sink->context, peer, packet->header, packet->bytes, length - sizeof packet->header)) break;
    }
    return true;
}

static bool unix_poll(void *context, const keel_btl_sink *sink) {
    struct transport *self = context;
    struct epoll_event events[EVENTS];
    int count = epoll_wait(self->epoll, events, EVENTS, 0);
    for (int at = 0; at < count; at++) {
        struct link *link = events[at].data.ptr;
        if (!link) {
            int socket = accept4(self->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
            if (socket >= 0) add_link(self, (struct link){socket, STRANGER, 0, NULL});
        } else if (link->kind == STRANGER) {
            greet(self, link, sink);
        } else if (link->kind == INBOUND && !deliver(self, link, sink)) {
            break; /* A later event may be for a link that was just freed. */
        }
    }
    return count > 0;
}

static bool unix_prepare_to_sleep(void *context) {
    struct transport *self = context;
    return poll(&(struct pollfd){self->epoll, POLLIN, 0}, 1, 0) == 0;
}

/* A packet is in its receiver's queue as soon as it is sent. */
static bool unix_is_flushed(void *context) {
    (void)context;
    return true;
}

static void unix_close(void *context) {
    struct transport *self = context;
    for (struct link *link = self->links; link; link = link->next) {
        if (link->kind != OUTBOUND) continue;
        set_send_buffer(link->socket, 2 * SEND_BUFFER); /* so that the goodbye has room */
        send(link->socket, "", 1, MSG_NOSIGNAL);
    }
}

static void unix_counters(void *context, void *reader, void (*report)(void *, const char *, uint64_t)) {
    struct transport *self = context;
    report(reader, "frames_sent", self->frames_sent);
}

const keel_btl_table keel_btl_plugin = {
    .version = KEEL_BTL_VERSION,
    .open = unix_open,
    .reaches = unix_reaches,
    .connect = unix_connect,
    .send = unix_send,
    .poll = unix_poll,
    .prepare_to_sleep = unix_prepare_to_sleep,
    .forget = unix_forget,
    .is_flushed = unix_is_flushed,
    .close = unix_close,
    .destroy = unix_destroy,
    .counters = unix_counters,
};
