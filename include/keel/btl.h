/* The interface between Keel and a transport that is loaded at run time.
 *
 * A transport carries frames between pairs of processes and knows nothing of MPI. It is a shared object, btl_NAME.so,
 * that defines `keel_btl_plugin` and links with nothing of Keel's. docs/writing-a-transport.md is the guide.
 *
 * What always holds:
 * - Frames from one process to another arrive whole, once, and in the order sent.
 * - No function waits for a peer.
 * - One thread at a time calls a transport, though not always the same one.
 * - Both processes of a pair use the same transport.
 * - A pointer is good only during the call that passes it, unless it says otherwise.
 * - A function that takes `reason` returns true, or else writes one line there that names the cause and the cure. */

#ifndef KEEL_BTL_H
#define KEEL_BTL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes whenever anything in this file does. Keel loads only plug-ins of its own version. */
#define KEEL_BTL_VERSION 1

#define KEEL_BTL_TEXT_SIZE 1024 /* of a reason or a description, with its NUL */
#define KEEL_BTL_ADDRESS_SIZE 1024
#define KEEL_BTL_SECRET_SIZE 32

/* Names a process for good: its job, and its rank in that job's world. */
typedef struct keel_btl_name {
    uint32_t job;
    uint32_t index;
} keel_btl_name;

/* This process's number for another. Numbers are dense and given at first contact, so they index small tables. */
typedef uint32_t keel_btl_peer;

/* The two words that lead a frame, whose meaning is Keel's; or those of an offer, whose meaning is the transport's. */
typedef struct keel_btl_words {
    uint64_t words[2];
} keel_btl_words;

/* The bytes of a frame. If they are not in one piece, `bytes` is NULL and `pack(source, to)` writes them all. */
typedef struct keel_btl_payload {
    const void *bytes;
    size_t length;
    const void *source;
    void (*pack)(const void *source, void *to);
} keel_btl_payload;

/* How to get in touch with a process: what this transport published there, and the secret that it demands. */
typedef struct keel_btl_contact {
    size_t length;
    uint8_t address[KEEL_BTL_ADDRESS_SIZE];
    uint8_t secret[KEEL_BTL_SECRET_SIZE];
} keel_btl_contact;

/* The checked value of a parameter. */
typedef struct keel_btl_value {
    const char *text; /* good as long as the site */
    int64_t number;   /* 0 or 1, an integer, bytes, nanoseconds, or the place of a choice; 0 for text */
    bool is_set;      /* false for the default */
} keel_btl_value;

/* What a transport knows of its process. It is good from `open` until `destroy` returns. */
typedef struct keel_btl_site {
    void *context; /* the first argument of each function below */
    keel_btl_name name;
    /* A hint for sizing: peers may belong to other jobs too. */
    size_t job_size;
    /* Whether the user named this transport, or ruled out Keel's own TCP. If not, a transport that could only run over
     * sockets or shared memory refuses to open. */
    bool is_asked_for;
    /* What this process's listeners must demand before they believe a byte, a claimed name included. */
    uint8_t secret[KEEL_BTL_SECRET_SIZE];

    bool (*is_on_this_host)(void *context, keel_btl_name name);
    /* Tells every peer how to reach this transport. Call it once, in `open`. */
    void (*publish)(void *context, const void *address, size_t length);
    /* Looks a process up, at any time after `open`. It can take a round trip to the launcher. */
    bool (*contact)(void *context, keel_btl_name name, keel_btl_contact *contact, char *reason);
    /* Tells the user something. The same text is printed once a job. */
    void (*notice)(void *context, const char *text);
    /* One of the parameters in btl_NAME.conf, by its whole name. NULL if there is none such. */
    const keel_btl_value *(*parameter)(void *context, const char *name);
} keel_btl_site;

/* Takes what `poll` finds. None of its functions calls the transport. */
typedef struct keel_btl_sink {
    void *context; /* the first argument of each function below */
    /* The number for a process that has made contact: the same that `connect` gets, before or after. */
    keel_btl_peer (*admit)(void *context, keel_btl_name name);
    /* Takes a frame. False asks to leave this peer's later frames for the next poll, if that can be done. */
    bool (*receive)(void *context, keel_btl_peer peer, keel_btl_words header, const void *bytes, size_t length);
    /* An access is over: its effect is in place at both ends, and the transport no longer touches its memory. */
    void (*accessed)(void *context, uint64_t token, bool succeeded);
    /* The peer has closed its end in good order, and every frame that it sent has been received. */
    void (*closed)(void *context, keel_btl_peer peer);
    /* The connection could not be made, or ended without the peer's closing. The transport has forgotten the peer. */
    void (*failed)(void *context, keel_btl_peer peer, const char *cause);
} keel_btl_sink;

/* An atomic operation works on an aligned 64-bit word in the target's byte order, and leaves its old value in `local`.
 * It is atomic only among those of the same transport. */
enum { KEEL_BTL_GET, KEEL_BTL_PUT, KEEL_BTL_FETCH_ADD, KEEL_BTL_COMPARE_SWAP };

/* An operation on a peer's memory. It is not ordered with frames or with other accesses until it is reported. */
typedef struct keel_btl_access {
    keel_btl_peer peer;
    uint32_t operation;
    keel_btl_words offer;
    size_t offset;
    void *local;       /* good until the access is reported */
    size_t length;     /* not zero, and of any size */
    uint64_t operand;  /* what is added, or what a swap stores */
    uint64_t expected; /* what the word must hold for a swap */
    uint64_t token;    /* comes back in `accessed` */
} keel_btl_access;

/* A later poll reports its end; there is no room until a poll has made some; it cannot be done at all. */
enum { KEEL_BTL_STARTED, KEEL_BTL_BUSY, KEEL_BTL_REFUSED };

/* An open transport. Keel zeroes it, sets `descriptor` to -1, and lets `open` fill it in. It never changes. */
typedef struct keel_btl_module {
    void *self; /* the first argument of the plug-in's other functions */
    /* The payload that any frame to any peer may have: 64 bytes or more. */
    size_t payload_limit;
    /* The longest message to send before its receiver has asked for it. */
    size_t eager_limit;
    /* How long a receiver lets a stream of frames stall before it gets the data itself. Zero tries the get first. */
    uint64_t fetch_delay_nanoseconds;
    /* Wakes a sleeping process by becoming readable. Another thread polls it and never reads it. Put several behind
     * one epoll. With -1 the process takes short naps. A sleeper also polls once a second, which serves for time-outs. */
    int descriptor;
    /* The device or interfaces in use, in a few words for a report. */
    char description[KEEL_BTL_TEXT_SIZE];
} keel_btl_module;

typedef struct keel_btl_table {
    /* KEEL_BTL_VERSION. It comes first in every version. */
    uint32_t version;

    bool (*open)(const keel_btl_site *site, keel_btl_module *module, char *reason);
    /* Whether it can serve that process. It makes no contact, and the answer must be the one that the other process
     * would give: let it follow from the two published addresses alone. */
    bool (*reaches)(void *self, keel_btl_name name, char *reason);
    /* Called once for a process that it reaches, before the first frame, offer or access for it. That peer may have
     * made contact already, or be doing so now. */
    bool (*connect)(void *self, keel_btl_peer peer, keel_btl_name name, char *reason);
    /* Copies a frame and starts it on its way, or holds it until the connection is up. False if there is no room, which
     * comes back when both ends poll. What it holds is bounded. A frame to a peer that is gone is dropped. */
    bool (*send)(void *self, keel_btl_peer peer, keel_btl_words header, const keel_btl_payload *payload);
    /* Reports what has happened, and says whether anything has. Undoing `prepare_to_sleep` counts. */
    bool (*poll)(void *self, const keel_btl_sink *sink);
    /* Sees to it that the descriptor becomes readable when a poll would have work, or when a refused frame or access
     * would find room, and not before. False if that is so already. */
    bool (*prepare_to_sleep)(void *self);
    /* Drops all that is kept for a peer that has died, and stops waiting for it. Later polls report each access to it
     * once its memory is free. */
    void (*forget)(void *self, keel_btl_peer peer);
    /* Whether every frame sent so far will arrive even if this process exits now. */
    bool (*is_flushed)(void *self);
    /* Tells the peers that this end is gone. No process closes before all of its job are flushed. */
    void (*close)(void *self);
    /* Frees everything, whether or not it was closed. */
    void (*destroy)(void *self);

    /* Each of the rest may be NULL. */

    /* The payload that the next frame to this peer may have, if that can be more than `payload_limit`. */
    size_t (*largest_payload)(void *self, keel_btl_peer peer);
    /* Lets one peer get from this memory until the offer is withdrawn. If it returns false, the bytes go in frames. */
    bool (*offer)(void *self, keel_btl_peer peer, void *memory, size_t length, keel_btl_words *offer);
    /* Opens this memory to every operation of every peer until the offer is withdrawn. False if it cannot. */
    bool (*expose)(void *self, void *memory, size_t length, keel_btl_words *offer);
    /* Ends an offer of either kind. Its accesses are over or their peers forgotten. Nothing touches the memory again. */
    void (*withdraw)(void *self, keel_btl_words offer);
    /* Starts an access, which may need the peer to poll. Returns KEEL_BTL_STARTED, _BUSY or _REFUSED. */
    uint32_t (*access)(void *self, const keel_btl_access *access);
    /* Reports each thing that it has counted. */
    void (*counters)(void *self, void *context, void (*report)(void *context, const char *name, uint64_t value));
} keel_btl_table;

__attribute__((visibility("default"))) extern const keel_btl_table keel_btl_plugin;

#ifdef __cplusplus
}
#endif

#endif
