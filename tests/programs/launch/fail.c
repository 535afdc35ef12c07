/* Rank 1 fails in the way that the arguments say, while the others wait for it. */

#include "check.h"
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 3);
    const char *way = argv[1];
    int code = atoi(argv[2]);
    MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(way, "all-abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, code);
    if (rank_in(MPI_COMM_WORLD) == 1) {
        printf("last words\n");
        if (strcmp(way, "abort") == 0)
            MPI_Abort(MPI_COMM_WORLD, code);
        if (strcmp(way, "signal") == 0)
            raise(code);
        if (strcmp(way, "fork") == 0 && fork() == 0)
            pause();
        exit(code);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
