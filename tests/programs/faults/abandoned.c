/* After a revoke elsewhere, rank 1 frees a communicator under rank 0's send. That fails the one send, and the other
 * ranks go on using the communicator. Three ranks. */

#include "check.h"

#include <mpi-ext.h>

int main(void)
{
    MPI_Init(NULL, NULL);
    return_errors();
    int rank = rank_in(MPI_COMM_WORLD), value = rank, flag = 0;
    MPI_Comm revoked, comm;
    MPI_Request request;
    MPI_Status status;
    CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &revoked));
    CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    CHECK_OK(MPIX_Comm_revoke(revoked));
    if (rank == 0) {
        CHECK_OK(MPI_Issend(&value, 1, MPI_INT, 1, 0, comm, &request));
        CHECK_OK(MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD));
        while (!flag)
            MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
        CHECK_OK(MPI_Cancel(&request));
        CHECK_OK(MPI_Wait(&request, &status));
        CHECK_OK(MPIX_Comm_is_revoked(comm, &flag));
        CHECK(!flag);
        CHECK_OK(MPI_Send(&value, 1, MPI_INT, 2, 0, comm));
    } else if (rank == 1) {
        CHECK_OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &status));
        CHECK_OK(MPI_Comm_free(&comm));
    } else {
        CHECK_OK(MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, &status));
        CHECK_EQ(value, 0);
    }
    CHECK_OK(MPI_Finalize());
    puts("survived");
}
