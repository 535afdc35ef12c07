/* The other ranks send rank 0 far more than it may hold while it polls without receiving. Its memory stays bounded,
 * blocking senders are held back, and nonblocking sends can still be received in reverse order. */

#include "pattern.h"

#include <sys/resource.h>

#define WORLD MPI_COMM_WORLD
enum { LEN = 30000, MESSAGES = 4000, POSTED = MESSAGES, LIMIT_KIB = 64 << 10 };

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void send_all(unsigned char *bytes)
{
    static MPI_Request requests[MESSAGES];
    for (int tag = 0; tag < MESSAGES; tag++)
        MPI_Isend(bytes, LEN, MPI_BYTE, 0, tag, WORLD, &requests[tag]);
    MPI_Send(NULL, 0, MPI_BYTE, 0, POSTED, WORLD);
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(WORLD);
    for (int tag = 0; tag < MESSAGES; tag++)
        MPI_Send(bytes, LEN, MPI_BYTE, 0, tag, WORLD);
}

static void receive_all(int size)
{
    long before = peak_kib();
    for (int source = 1; source < size; source++)
        MPI_Recv(NULL, 0, MPI_BYTE, source, POSTED, WORLD, MPI_STATUS_IGNORE);
    for (int tag = MESSAGES - 1; tag >= 0; tag--)
        for (int source = 1; source < size; source++)
            receive_pattern(LEN, source, source, tag, WORLD);
    MPI_Barrier(WORLD);
    /* Credit has come back, so each sender gets at least this far. */
    MPI_Probe(MPI_ANY_SOURCE, 50, WORLD, MPI_STATUS_IGNORE);
    for (int flag, poll = 0; poll < 1000000; poll++) {
        MPI_Iprobe(MPI_ANY_SOURCE, MESSAGES - 1, WORLD, &flag, MPI_STATUS_IGNORE);
        CHECK(!flag);
    }
    for (int source = 1; source < size; source++)
        for (int tag = 0; tag < MESSAGES; tag++)
            receive_pattern(LEN, source, source, MPI_ANY_TAG, WORLD);
    CHECK_THAT(peak_kib() - before <= LIMIT_KIB, "memory grew by %ld KiB", peak_kib() - before);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    int rank = rank_in(WORLD);
    if (rank == 0)
        receive_all(size_of(WORLD));
    else
        send_all(new_pattern(LEN, rank));
    return MPI_Finalize();
}
