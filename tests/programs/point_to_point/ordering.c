/* Every rank sends every rank a long, seeded mix of sizes and protocols. Wildcard receives get each sender's in order. */

#include "pattern.h"

enum { MESSAGES = 600, LONGEST = 600000 };

static int length_of(int source, int serial)
{
    unsigned hash = (source * 7919u + serial) * 2654435761u;
    const int ceilings[] = {41, 41, 41, 200, 200, 9000, 40000, LONGEST};
    return (hash >> 8) % ceilings[hash >> 29];
}

int main(void)
{
    MPI_Init(NULL, NULL);
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    MPI_Request *sends = malloc(size * MESSAGES * sizeof *sends);
    int *next = calloc(size, sizeof *next);
    unsigned char *out = new_pattern(LONGEST, rank), *in = new_bytes(LONGEST);
    for (int serial = 0; serial < MESSAGES; serial++)
        for (int dest = 0; dest < size; dest++)
            (serial % 11 ? MPI_Isend : MPI_Issend)(out, length_of(rank, serial), MPI_BYTE, dest, serial,
                                                   MPI_COMM_WORLD, &sends[serial * size + dest]);
    for (int received = 0; received < size * MESSAGES; received++) {
        MPI_Status status;
        MPI_Recv(in, LONGEST, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        int source = status.MPI_SOURCE;
        CHECK_EQ(status.MPI_TAG, next[source]++);
        CHECK_EQ(bytes_in(&status), length_of(source, status.MPI_TAG));
        check_pattern(in, bytes_in(&status), source);
    }
    MPI_Waitall(size * MESSAGES, sends, MPI_STATUSES_IGNORE);
    return MPI_Finalize();
}
