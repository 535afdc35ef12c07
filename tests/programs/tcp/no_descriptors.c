/* The rank given as the first argument has used up its descriptors when rank 0 first sends to rank 1. The second
 * argument is a path by which it says so. */

#include "check.h"

#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 3);
    const char *ready = argv[2];
    MPI_Init(NULL, NULL);
    int rank = rank_in(MPI_COMM_WORLD);
    if (rank == atoi(argv[1])) {
        CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}), 0);
        while (dup(STDERR_FILENO) >= 0) {
        }
        CHECK_EQ(symlink("ready", ready), 0);
    }
    for (char target; readlink(ready, &target, 1) < 0;)
        usleep(1000);
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
