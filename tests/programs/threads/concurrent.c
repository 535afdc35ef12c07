/* Threads exchange messages of all protocols at once, on shared and on private communicators, with matched probes and
 * collectives between. Each rank's partner is the rank at the other end of the world. */

#include "pattern.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 150 };
static MPI_Comm own_comms[THREADS];
static int partner;

static void *run(void *argument)
{
    int thread = (int)(long)argument;
    const int lengths[] = {8, 8, 100, 20000, 8, 300000};
    for (int round = 0; round < ROUNDS; round++) {
        int len = lengths[(round + thread) % LENGTH(lengths)], seed = round * THREADS + thread, sum;
        MPI_Comm comm = round % 4 ? MPI_COMM_WORLD : own_comms[thread];
        unsigned char *out = new_pattern(len, seed), *in = new_bytes(len);
        MPI_Request request;
        MPI_Message message;
        (round % 5 ? MPI_Isend : MPI_Issend)(out, len, MPI_BYTE, partner, thread, comm, &request);
        if (round % 3) {
            receive_pattern(len, seed, partner, thread, comm);
        } else {
            MPI_Mprobe(MPI_ANY_SOURCE, thread, comm, &message, MPI_STATUS_IGNORE);
            MPI_Mrecv(in, len, MPI_BYTE, &message, MPI_STATUS_IGNORE);
            check_pattern(in, len, seed);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Iallreduce(&seed, &sum, 1, MPI_INT, MPI_SUM, own_comms[thread], &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(sum, seed * size_of(comm));
        free(out), free(in);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    partner = size_of(MPI_COMM_WORLD) - 1 - rank_in(MPI_COMM_WORLD);
    for (int thread = 0; thread < THREADS; thread++)
        MPI_Comm_dup(MPI_COMM_WORLD, &own_comms[thread]);
    for (long thread = 1; thread < THREADS; thread++)
        pthread_create(&threads[thread], NULL, run, (void *)thread);
    run(0);
    for (int thread = 1; thread < THREADS; thread++)
        pthread_join(threads[thread], NULL);
    return MPI_Finalize();
}
