/* Threads make, use and free communicators at once, each from its own parent or under its own tag. */

#include "members.h"
#include <pthread.h>
#include <stdint.h>

enum { THREADS = 4, ROUNDS = 40 };

static MPI_Comm parents[THREADS];

static void *work(void *argument)
{
    int thread = (intptr_t)argument, size = size_of(MPI_COMM_WORLD);
    MPI_Group everyone = group_of(every(0, 1));
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm;
        MPI_Request request;
        int mine = thread * ROUNDS + round, sum;
        switch ((round + thread) % 4) {
        case 0:
            MPI_Comm_dup(parents[thread], &comm);
            break;
        case 1:
            MPI_Comm_split(parents[thread], 0, 0, &comm);
            break;
        case 2:
            MPI_Comm_create_group(MPI_COMM_WORLD, everyone, thread, &comm);
            break;
        default:
            MPI_Comm_idup(parents[thread], &comm, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, comm);
        CHECK_EQ(sum, mine * size);
        check_and_free(&comm, every(0, 1), every(0, 1));
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    for (intptr_t i = 0; i < THREADS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);
        CHECK_EQ(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return MPI_Finalize();
}
