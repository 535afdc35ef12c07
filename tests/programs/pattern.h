/* Buffers whose every byte depends on its place and on a seed, so that misplaced or stale data shows. */

#ifndef PATTERN_H
#define PATTERN_H

#include "check.h"

static inline unsigned char pattern_at(size_t at, unsigned seed)
{
    return (unsigned char)(at * 7 + at / 253 + seed * 29 + 1);
}

static inline unsigned char *new_bytes(size_t len)
{
    unsigned char *bytes = calloc(len + 1, 1);
    CHECK(bytes != NULL);
    return bytes;
}

static inline unsigned char *new_pattern(size_t len, unsigned seed)
{
    unsigned char *bytes = new_bytes(len);
    for (size_t at = 0; at < len; at++)
        bytes[at] = pattern_at(at, seed);
    return bytes;
}

static inline void check_pattern(const unsigned char *bytes, size_t len, unsigned seed)
{
    for (size_t at = 0; at < len; at++)
        CHECK_THAT(bytes[at] == pattern_at(at, seed), "byte %zu of %zu (seed %u) is wrong", at, len, seed);
}

static inline int bytes_in(const MPI_Status *status)
{
    int count;
    CHECK_OK(MPI_Get_count(status, MPI_BYTE, &count));
    return count;
}

static inline void send_pattern(int len, unsigned seed, int dest, int tag, MPI_Comm comm)
{
    unsigned char *bytes = new_pattern(len, seed);
    CHECK_OK(MPI_Send(bytes, len, MPI_BYTE, dest, tag, comm));
    free(bytes);
}

static inline void receive_pattern(int len, unsigned seed, int source, int tag, MPI_Comm comm)
{
    MPI_Status status;
    unsigned char *bytes = new_bytes(len);
    CHECK_OK(MPI_Recv(bytes, len + 1, MPI_BYTE, source, tag, comm, &status));
    CHECK_EQ(bytes_in(&status), len);
    check_pattern(bytes, len, seed);
    CHECK_EQ(bytes[len], 0);
    free(bytes);
}

#endif
