/* The sender of a long message dies while its receiver is after the data. The receive must end. */

#include "pattern.h"
#include <mpi-ext.h>
#include <signal.h>
#include <unistd.h>

enum { LEN = 1 << 20 };

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    return_errors();
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    if (rank_in(MPI_COMM_WORLD) == 1) {
        MPI_Request request;
        CHECK_OK(MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        CHECK_OK(MPI_Isend(new_pattern(LEN, 1), LEN, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request));
        usleep(200000);
        raise(SIGKILL);
    }
    unsigned char *bytes = new_bytes(LEN);
    CHECK_OK(MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD));
    int code = MPI_Recv(bytes, LEN, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    /* Some providers read without the sender's help. */
    if (code == MPI_SUCCESS)
        check_pattern(bytes, LEN, 1);
    else
        CHECK_CLASS(code, MPIX_ERR_PROC_FAILED);
    CHECK_OK(MPI_Finalize());
}
