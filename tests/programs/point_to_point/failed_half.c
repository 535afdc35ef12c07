/* The receive of a send-receive fails while nobody receives its long send. The send is withdrawn. Two ranks. */

#include "pattern.h"

#define WORLD MPI_COMM_WORLD

int main(void)
{
    enum { LONG = 1 << 20 };
    MPI_Init(NULL, NULL);
    CHECK_OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    unsigned char *bytes = new_bytes(LONG), one;
    MPI_Request request;
    int flag;
    if (rank_in(WORLD) == 0) {
        CHECK_CLASS(MPI_Sendrecv(bytes, LONG, MPI_BYTE, 1, 0, &one, 1, MPI_BYTE, 1, 0, WORLD, NULL), MPI_ERR_TRUNCATE);
        CHECK_OK(MPI_Isendrecv(bytes, LONG, MPI_BYTE, 1, 0, &one, 1, MPI_BYTE, 1, 0, WORLD, &request));
        CHECK_CLASS(MPI_Cancel(&request), MPI_ERR_REQUEST);
        CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    } else {
        send_pattern(2, 0, 0, 0, WORLD);
        send_pattern(2, 0, 0, 0, WORLD);
    }
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    return MPI_Finalize();
}
