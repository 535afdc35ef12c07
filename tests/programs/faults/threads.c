/* A death or a revoke wakes threads that are blocked in every way. The last rank never joins in their calls. */

#include "faults.h"

enum { RECEIVE, SEND, PROBE, WAITANY, COLLECTIVE, NONBLOCKING_COLLECTIVE, DUPLICATE, WAYS };

static MPI_Comm comms[WAYS];
static int expected;

static int block(int way, MPI_Comm comm)
{
    MPI_Request request;
    MPI_Comm copy;
    int sum, index;
    switch (way) {
    case RECEIVE: return MPI_Recv(NULL, 0, MPI_INT, size - 1, 0, comm, MPI_STATUS_IGNORE);
    case SEND: return MPI_Ssend(NULL, 0, MPI_INT, size - 1, 0, comm);
    case PROBE: return MPI_Probe(MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    case COLLECTIVE: return MPI_Barrier(comm);
    case WAITANY: CHECK_OK(MPI_Irecv(NULL, 0, MPI_INT, size - 1, 0, comm, &request)); break;
    case NONBLOCKING_COLLECTIVE: CHECK_OK(MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm, &request)); break;
    /* Its one request waits in turn for several collectives. */
    case DUPLICATE: CHECK_OK(MPI_Comm_idup(comm, &copy, &request)); break;
    }
    return way == WAITANY ? MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE) : MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void *run(void *comm)
{
    int way = (MPI_Comm *)comm - comms;
    CHECK_CLASS(block(way, comms[way]), expected);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[WAYS];
    start(MPI_THREAD_MULTIPLE);
    expected = strcmp(argv[1], "death") == 0 ? MPIX_ERR_PROC_FAILED : MPIX_ERR_REVOKED;
    for (int way = 0; way < WAYS; way++)
        comms[way] = copy_of(MPI_COMM_WORLD);
    for (int way = 0; way < WAYS && rank != size - 1; way++)
        CHECK(pthread_create(&threads[way], NULL, run, &comms[way]) == 0);

    /* Long enough for them to fall asleep. */
    usleep(50000);
    lose(expected == MPIX_ERR_PROC_FAILED ? size - 1 : -1);
    /* Rank 0's threads are woken by a call in their own process, and the others' by a message. */
    for (int way = 0; way < WAYS && expected == MPIX_ERR_REVOKED && rank == 0; way++)
        CHECK_OK(MPIX_Comm_revoke(comms[way]));
    for (int way = 0; way < WAYS && rank != size - 1; way++)
        CHECK(pthread_join(threads[way], NULL) == 0);
    return finish();
}
