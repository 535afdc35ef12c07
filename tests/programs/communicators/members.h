/* Checks who is in a communicator, both by its groups and by who answers on it. */

#ifndef MEMBERS_H
#define MEMBERS_H

#include "check.h"

enum { MOST_RANKS = 16 };

/* World ranks in the order of a communicator's ranks. */
typedef struct {
    int size, ranks[MOST_RANKS];
} Members;

/* From `first` in steps of `stride`, for as long as they lie in the world. */
static inline Members every(int first, int stride)
{
    Members members = {0};
    for (int rank = first; rank >= 0 && rank < size_of(MPI_COMM_WORLD); rank += stride)
        members.ranks[members.size++] = rank;
    return members;
}

static inline Members reversed(Members members)
{
    Members result = members;
    for (int i = 0; i < members.size; i++)
        result.ranks[i] = members.ranks[members.size - 1 - i];
    return result;
}

static inline MPI_Group group_of(Members members)
{
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    CHECK_OK(MPI_Group_incl(world, members.size, members.ranks, &group));
    MPI_Group_free(&world);
    return group;
}

/* `peers` are those that its ranks address: the remote group of an inter-communicator, else `local` again. */
static inline void check_members(MPI_Comm comm, Members local, Members peers)
{
    MPI_Group group;
    MPI_Request sends[MOST_RANKS];
    int me = rank_in(MPI_COMM_WORLD), is_inter, likeness, heard[MOST_RANKS];
    CHECK_EQ(size_of(comm), local.size);
    CHECK_EQ(local.ranks[rank_in(comm)], me);
    MPI_Comm_test_inter(comm, &is_inter);
    CHECK_EQ(is_inter, local.ranks[0] != peers.ranks[0]);
    CHECK_OK((is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group));
    MPI_Group_compare(group, group_of(peers), &likeness);
    CHECK_EQ(likeness, MPI_IDENT);

    for (int peer = 0; peer < peers.size; peer++)
        MPI_Isend(&me, 1, MPI_INT, peer, 0, comm, &sends[peer]);
    for (int peer = 0; peer < peers.size; peer++) {
        MPI_Status status;
        MPI_Recv(heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
        CHECK_EQ(heard[0], peers.ranks[status.MPI_SOURCE]);
    }
    MPI_Waitall(peers.size, sends, MPI_STATUSES_IGNORE);
    MPI_Allgather(&me, 1, MPI_INT, heard, 1, MPI_INT, comm);
    CHECK(memcmp(heard, peers.ranks, peers.size * sizeof(int)) == 0);
}

static inline void check_and_free(MPI_Comm *comm, Members local, Members peers)
{
    check_members(*comm, local, peers);
    CHECK_OK(MPI_Comm_free(comm));
    CHECK_EQ(*comm, MPI_COMM_NULL);
}

static inline int compare(MPI_Comm first, MPI_Comm second)
{
    int likeness;
    CHECK_OK(MPI_Comm_compare(first, second, &likeness));
    return likeness;
}

#endif
