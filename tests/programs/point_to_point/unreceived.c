/* A send that can never be received fails instead of hanging, and takes the other half of its call with it. */

#include "pattern.h"

int main(int argc, char **argv)
{
    enum { LONG = 1 << 20 };
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), value = 0;
    unsigned char *bytes = new_bytes(LONG);
    if (strcmp(argv[1], "freed") == 0) {
        MPI_Request request;
        MPI_Isend(bytes, LONG, MPI_BYTE, 1 - rank, 77, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    } else if (rank == 0) {
        return_errors();
        CHECK_CLASS(MPI_Sendrecv(bytes, LONG, MPI_BYTE, 1, 0, &value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, NULL), MPI_ERR_OTHER);
        send_pattern(sizeof value, 1, 0, 0, MPI_COMM_WORLD);
        receive_pattern(sizeof value, 1, 0, 0, MPI_COMM_WORLD);
        CHECK_EQ(value, 0);
        for (int serial = 0; serial < 100000; serial++)
            CHECK_OK(MPI_Send(bytes, 1000, MPI_BYTE, 1, 0, MPI_COMM_WORLD));
    }
    return MPI_Finalize();
}
