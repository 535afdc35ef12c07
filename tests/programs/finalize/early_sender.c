/* Rank 0 sends and finalizes; rank 1 receives later. The first argument is a file that rank 0 makes once it is past
 * MPI_Finalize. Without a fence it gets there alone. With one (a second argument) it must wait for rank 1. */

#include "check.h"
#include <unistd.h>

enum { MESSAGES = 8 };

int main(int argc, char **argv)
{
    const char *finalized = argv[1];
    int fenced = argc > 2;
    MPI_Init(NULL, NULL);
    if (rank_in(MPI_COMM_WORLD) == 0) {
        for (int i = 0; i < MESSAGES; i++)
            MPI_Send(&i, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Finalize();
        CHECK(fopen(finalized, "w"));
        return 0;
    }
    while (!fenced && access(finalized, F_OK) != 0)
        usleep(1000);
    for (int i = 0, received; i < MESSAGES; i++) {
        MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(received, i);
    }
    if (fenced) {
        /* Time for a rank 0 that ignored the fence to show itself. */
        usleep(200000);
        CHECK(access(finalized, F_OK) != 0);
    }
    return MPI_Finalize();
}
