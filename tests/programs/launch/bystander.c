/* Rank 1 crashes. Rank 0 aborts as soon as that process is gone, as it would over a broken connection. */

#include "check.h"
#include <signal.h>
#include <unistd.h>

int main(void)
{
    MPI_Init(NULL, NULL);
    int pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 1, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank_in(MPI_COMM_WORLD) == 1)
        raise(SIGKILL);
    while (kill(pid, 0) == 0)
        usleep(1000);
    MPI_Abort(MPI_COMM_WORLD, 9);
}
