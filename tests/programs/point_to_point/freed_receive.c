/* A receive that is freed while posted gets its message inside MPI_Finalize, and one that never matches ends it too. */

#include "pattern.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), len = atoi(argv[1]), never;
    unsigned char *bytes = new_bytes(len);
    MPI_Request request;
    MPI_Irecv(&never, 1, MPI_INT, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    if (rank == 1) {
        MPI_Irecv(bytes, len, MPI_BYTE, 0, 1, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    } else if (rank == 0) {
        usleep(100000);
        send_pattern(len, 1, 1, 1, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    if (rank == 1)
        check_pattern(bytes, len, 1);
    return 0;
}
