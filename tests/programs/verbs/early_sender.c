/* Rank 0 sends and finalizes while rank 1 is away. Rank 2 never speaks to anyone. */

#include "pattern.h"

#include <unistd.h>

enum { MESSAGES = 200 };

int main(void)
{
    MPI_Init(NULL, NULL);
    int rank = rank_in(MPI_COMM_WORLD);
    for (int serial = 0; serial < MESSAGES; serial++) {
        if (rank == 0)
            send_pattern(serial * 7, serial, 1, 0, MPI_COMM_WORLD);
        if (rank == 1) {
            /* Before the connection, with no credit left, and when the sender has finished. */
            if (serial <= 1 || serial == MESSAGES - 10)
                usleep(500 * 1000);
            receive_pattern(serial * 7, serial, 0, 0, MPI_COMM_WORLD);
        }
    }
    return MPI_Finalize();
}
