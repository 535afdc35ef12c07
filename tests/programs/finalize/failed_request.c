/* Rank 0 frees a receive that is too short. MPI_Finalize returns that error, and ends MPI all the same. */

#include "check.h"

int main(void)
{
    static int values[2];
    MPI_Request request;
    int finalized;
    MPI_Init(NULL, NULL);
    return_errors();
    int me = rank_in(MPI_COMM_WORLD);
    if (me == 0) {
        MPI_Irecv(values, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (me == 1)
        MPI_Ssend(values, 2, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_CLASS(MPI_Finalize(), me == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    MPI_Finalized(&finalized);
    CHECK(finalized);
    return 0;
}
