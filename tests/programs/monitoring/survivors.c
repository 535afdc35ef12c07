/* Rank 1 of three dies. Only a revoke can end rank 2's receive. Then each survivor sends one int to the other. */

#include "check.h"
#include <mpi-ext.h>
#include <signal.h>

int main(void)
{
    int value = 0;
    MPI_Comm survivors;
    CHECK_OK(MPI_Init(NULL, NULL));
    return_errors();
    int rank = rank_in(MPI_COMM_WORLD);
    CHECK_OK(MPIX_Comm_agree(MPI_COMM_WORLD, &value));
    if (rank == 1)
        raise(SIGKILL);
    if (rank == 0) {
        CHECK_CLASS(MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
        CHECK_OK(MPIX_Comm_revoke(MPI_COMM_WORLD));
    } else {
        CHECK_CLASS(MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    }
    CHECK_OK(MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors));
    int other = 1 - rank_in(survivors);
    CHECK_OK(MPI_Sendrecv(&rank, 1, MPI_INT, other, 0, &value, 1, MPI_INT, other, 0, survivors, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Finalize());
}
