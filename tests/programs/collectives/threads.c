/* Threads run collectives at the same time, each on a communicator of its own. */

#include "check.h"
#include <pthread.h>

#define THREADS 3
#define LONG 5000

static MPI_Comm comms[THREADS];

static void *reduce_repeatedly(void *argument)
{
    MPI_Comm comm = *(MPI_Comm *)argument;
    int thread = (MPI_Comm *)argument - comms, size = size_of(comm), values[LONG];
    for (int round = 0; round < 100; round++) {
        int count = round % 5 ? 1 : LONG, prefix = 1;
        MPI_Request request;
        for (int i = 0; i < count; i++)
            values[i] = thread + round + i;
        MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm, &request);
        MPI_Scan(MPI_IN_PLACE, &prefix, 1, MPI_INT, MPI_SUM, comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(prefix, rank_in(comm) + 1);
        for (int i = 0; i < count; i++)
            CHECK_EQ(values[i], (thread + round + i) * size);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int provided;
    pthread_t threads[THREADS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        CHECK_EQ(pthread_create(&threads[i], NULL, reduce_repeatedly, &comms[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return MPI_Finalize();
}
