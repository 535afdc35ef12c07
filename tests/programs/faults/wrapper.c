/* A layer on PMPI gives recovery to a program that knows nothing of it. */

#include "faults.h"

static MPI_Comm survivors = MPI_COMM_WORLD;

int MPI_Allreduce(const void *own, void *all, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    for (;;) {
        int succeeded = PMPI_Allreduce(own, all, count, type, op, survivors) == MPI_SUCCESS;
        if (!succeeded)
            PMPIX_Comm_revoke(survivors);
        PMPIX_Comm_agree(survivors, &succeeded);
        if (succeeded)
            return MPI_SUCCESS;
        CHECK_OK(PMPIX_Comm_shrink(survivors, &survivors));
    }
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    for (int step = 0, one = 1, count; step < 3; step++) {
        if (rank == step)
            raise(SIGKILL);
        CHECK_OK(MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
        CHECK_EQ(count, size - 1 - step);
    }
    return finish();
}
