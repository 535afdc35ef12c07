/* A death or a revoke ends collectives in shared memory at every rank, wherever it strikes, and none gives wrong data.
 * The argument is the rank that dies. */

#include "faults/faults.h"

enum { LONG = 400000 };

/* Makes calls of every kind until one fails, and returns its class. One rank may revoke the communicator on the way. */
static int until_failure(MPI_Comm comm, int revokes)
{
    static int in[LONG], out[LONG];
    for (int turn = 0;; turn++) {
        int count = turn % 3 ? 1 : LONG / size, last = count - 1, code, expected = turn;
        for (int peer = 0; peer < size; peer++)
            in[peer * count + last] = turn;
        out[last] = turn % 5 == 0 && rank == turn / 5 % size ? turn : -1;
        if (revokes && turn == 23)
            CHECK_OK(MPIX_Comm_revoke(comm));
        if (turn % 5 == 0)
            code = MPI_Bcast(out, count, MPI_INT, turn / 5 % size, comm);
        else if (turn % 5 == 1)
            code = MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, comm), expected *= size;
        else if (turn % 5 == 2)
            code = MPI_Allgather(in, count, MPI_INT, out, count, MPI_INT, comm);
        else if (turn % 5 == 3)
            code = MPI_Barrier(comm), expected = -1;
        else
            code = MPI_Alltoall(in, count, MPI_INT, out, count, MPI_INT, comm);
        if (code != MPI_SUCCESS)
            return class_of(code);
        CHECK_EQ(out[last], expected);
    }
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    MPI_Comm revoked = copy_of(MPI_COMM_WORLD), broken = copy_of(MPI_COMM_WORLD), survivors;
    CHECK_CLASS(until_failure(revoked, rank == 1), MPIX_ERR_REVOKED);
    CHECK_CLASS(MPI_Bcast(&argc, 1, MPI_INT, rank, revoked), MPIX_ERR_REVOKED);

    CHECK_OK(MPI_Barrier(broken));
    meet(MPI_COMM_WORLD);
    if (rank == atoi(argv[1]))
        die_in(3000);
    CHECK_CLASS(until_failure(broken, 0), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Barrier(broken), MPIX_ERR_PROC_FAILED);

    int one = 1, ranks;
    CHECK_OK(MPIX_Comm_shrink(broken, &survivors));
    CHECK_OK(MPI_Comm_free(&broken));
    CHECK_OK(MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, survivors));
    CHECK_EQ(ranks, size - 1);
    return finish();
}
