/* Senders reach MPI_Finalize while their receiver is away, some never having spoken to it before. */

#include "pattern.h"

#include <unistd.h>

int main(void)
{
    static const int lengths[] = {0, 8, 3000, 20000, 1 << 20};
    MPI_Init(NULL, NULL);
    int rank = rank_in(MPI_COMM_WORLD);
    if (rank == 0) {
        receive_pattern(8, 0, 1, 0, MPI_COMM_WORLD);
        usleep(500000);
        for (int source = size_of(MPI_COMM_WORLD) - 1; source > 0; source--)
            for (int at = 0; at < LENGTH(lengths); at++)
                receive_pattern(lengths[at], source, source, 0, MPI_COMM_WORLD);
        return MPI_Finalize();
    }
    if (rank == 1)
        send_pattern(8, 0, 0, 0, MPI_COMM_WORLD);
    for (int at = 0; at < LENGTH(lengths); at++) {
        MPI_Request request;
        MPI_Isend(new_pattern(lengths[at], rank), lengths[at], MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
    return MPI_Finalize();
}
