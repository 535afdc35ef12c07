/* Runs a test of a collective in each form of the call, at many lengths, on intra- and inter-communicators. */

#ifndef TRIALS_H
#define TRIALS_H

#include "check.h"

#define MAX_RANKS 16
#define UNSET 0xdeadbeefu

/* One call to be made. All ranks agree on everything but their own place in it. */
typedef struct {
    MPI_Comm comm;
    int inter, group; /* Which group this rank is in: 0 or 1. */
    int rank, size, peers, peer_group;
    int number, length; /* The length counts words, and is even. */
    int nonblocking, persistent, large, in_place;
    int root; /* The argument, which may be MPI_ROOT or MPI_PROC_NULL. */
    int is_root, is_member; /* A member deals with the root, which within one group includes the root. */
} Trial;

static Trial trial;

/* Makes a call in the trial's form. */
#define CALL(blocking_name, nonblocking_name, ...)                                          \
    do {                                                                                    \
        MPI_Request request = MPI_REQUEST_NULL;                                             \
        if (trial.persistent && trial.large)                                                \
            MPI_##blocking_name##_init_c(__VA_ARGS__, trial.comm, MPI_INFO_NULL, &request); \
        else if (trial.persistent)                                                          \
            MPI_##blocking_name##_init(__VA_ARGS__, trial.comm, MPI_INFO_NULL, &request);   \
        else if (trial.nonblocking && trial.large)                                          \
            MPI_##nonblocking_name##_c(__VA_ARGS__, trial.comm, &request);                  \
        else if (trial.nonblocking)                                                         \
            MPI_##nonblocking_name(__VA_ARGS__, trial.comm, &request);                      \
        else if (trial.large)                                                               \
            MPI_##blocking_name##_c(__VA_ARGS__, trial.comm);                               \
        else                                                                                \
            MPI_##blocking_name(__VA_ARGS__, trial.comm);                                   \
        complete(&request);                                                                 \
    } while (0)

/* A persistent request runs twice, unless the first run overwrites its input. */
static inline void complete(MPI_Request *request)
{
    if (!trial.persistent) {
        MPI_Wait(request, MPI_STATUS_IGNORE);
        return;
    }
    for (int run = trial.in_place; run < 2; run++) {
        MPI_Start(request);
        MPI_Wait(request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(request);
}

/* An array of counts or displacements, in the width that the trial's form takes. */
typedef union {
    int narrow[MAX_RANKS];
    MPI_Count wide[MAX_RANKS];
} Numbers;

static inline void set_number(Numbers *numbers, int index, int value)
{
    if (trial.large)
        numbers->wide[index] = value;
    else
        numbers->narrow[index] = value;
}

static inline unsigned mix(unsigned seed, unsigned value)
{
    seed = (seed ^ value) * 2654435761u;
    return seed ^ seed >> 15;
}

/* Ways to lay words out in memory. An item has one word or two. */
typedef enum { PLAIN, SPACED, PAIRS_BELOW_ORIGIN, PAIRS_BACKWARDS, PAIRS_ABSOLUTE, SHAPES } Shape;

/* Memory for some words, with the datatype that describes them. All else in it must stay UNSET. */
typedef struct {
    void *address;
    MPI_Datatype type;
    int item_words, stride, words, allocated;
    unsigned *memory, *first;
} Area;

static inline Area area_of(Shape shape, int words)
{
    static const int strides[] = {1, 2, 3, -2, 2};
    enum { MARGIN = 8 };
    Area area = {.type = MPI_UNSIGNED, .item_words = shape <= SPACED ? 1 : 2, .stride = strides[shape], .words = words};
    int reach = words / area.item_words * abs(area.stride);
    area.allocated = reach + 2 * MARGIN;
    area.memory = malloc(area.allocated * sizeof(unsigned));
    for (int i = 0; i < area.allocated; i++)
        area.memory[i] = UNSET;
    area.first = area.memory + MARGIN + (area.stride < 0 ? reach : 0);
    area.address = shape == PAIRS_ABSOLUTE ? MPI_BOTTOM : area.first + (shape == PAIRS_BELOW_ORIGIN ? 5 : 0);
    if (shape != PLAIN) {
        MPI_Aint displacement = (MPI_Aint)area.first - (MPI_Aint)area.address;
        MPI_Datatype item;
        MPI_Type_create_hindexed(1, &area.item_words, &displacement, MPI_UNSIGNED, &item);
        MPI_Type_create_resized(item, displacement, area.stride * (MPI_Aint)sizeof(unsigned), &area.type);
        MPI_Type_commit(&area.type);
        MPI_Type_free(&item);
    }
    return area;
}

static inline unsigned *word(const Area *area, int index)
{
    return area->first + index / area->item_words * area->stride + index % area->item_words;
}

/* Checks a word and resets it. */
static inline void take(const Area *area, int index, unsigned expected)
{
    CHECK_THAT(*word(area, index) == expected, "trial %d of length %d, rank %d of %d: word %d is %#x, not %#x",
               trial.number, trial.length, trial.rank, trial.size, index, *word(area, index), expected);
    *word(area, index) = UNSET;
}

/* Checks that every word which is set has been taken, and frees the area. */
static inline void release(Area *area)
{
    for (int i = 0; i < area->allocated; i++)
        CHECK_THAT(area->memory[i] == UNSET, "trial %d of length %d, rank %d of %d: stray write at %d", trial.number,
                   trial.length, trial.rank, trial.size, i);
    if (area->type != MPI_UNSIGNED)
        MPI_Type_free(&area->type);
    free(area->memory);
}

/* Joins the world's first `cut` ranks to the others. */
static inline MPI_Comm two_groups(int cut)
{
    int group = rank_in(MPI_COMM_WORLD) >= cut;
    MPI_Comm local, inter;
    MPI_Comm_split(MPI_COMM_WORLD, group, 0, &local);
    MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, group ? 0 : cut, 7, &inter);
    MPI_Comm_free(&local);
    return inter;
}

static inline void choose_root(void)
{
    unsigned choice = mix(trial.number, 1);
    int in_roots_group = !trial.inter || trial.group == (int)(choice & 1);
    int root = (choice >> 1) % (in_roots_group ? trial.size : trial.peers);
    trial.is_root = in_roots_group && trial.rank == root;
    trial.is_member = !trial.inter || !in_roots_group;
    trial.root = trial.is_member ? root : trial.is_root ? MPI_ROOT : MPI_PROC_NULL;
}

static inline void run_trials_on(MPI_Comm comm, int group, void (*test)(void))
{
    /* The last length is past every default threshold; the suite also moves the thresholds between the others. */
    static const int lengths[] = {0, 2, 16, 18, 602, 66002};
    trial = (Trial){.comm = comm, .group = group, .rank = rank_in(comm), .size = size_of(comm), .number = trial.number};
    CHECK(trial.size <= MAX_RANKS);
    MPI_Comm_test_inter(comm, &trial.inter);
    trial.peers = trial.size;
    trial.peer_group = group ^ trial.inter;
    if (trial.inter)
        MPI_Comm_remote_size(comm, &trial.peers);
    for (int i = 0; i < LENGTH(lengths); i++) {
        for (int variant = 0; variant < (lengths[i] < 1000 ? 24 : 2); variant++) {
            trial.number++;
            trial.length = lengths[i];
            trial.in_place = variant & 1 && !trial.inter;
            trial.nonblocking = variant >> 1 & 1;
            trial.persistent = trial.nonblocking && variant >> 3 == 1;
            trial.large = variant >> 2 & 1;
            choose_root();
            test();
        }
    }
    MPI_Comm_free(&comm);
}

static inline void run_trials(void (*test)(void))
{
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD), cut = (size + 1) / 3;
    MPI_Comm reordered;
    /* Dealing the ranks out parts the world's neighbours, as a round-robin placement does. */
    MPI_Comm_split(MPI_COMM_WORLD, 0, getenv("DEAL_RANKS") ? rank % 3 : -rank, &reordered);
    run_trials_on(reordered, 0, test);
    if (size > 1)
        run_trials_on(two_groups(cut), rank >= cut, test);
}

#endif
