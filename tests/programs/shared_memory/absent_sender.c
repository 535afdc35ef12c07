/* A long message arrives while its sender stays out of MPI: the sender waits for a signal that the receiver sends only
 * when it has the whole message. */

#include "pattern.h"

#include <signal.h>
#include <unistd.h>

int main(void)
{
    enum { LEN = (5 << 20) + 3 };
    sigset_t arrived;
    sigemptyset(&arrived);
    sigaddset(&arrived, SIGUSR1);
    sigprocmask(SIG_BLOCK, &arrived, NULL);
    MPI_Init(NULL, NULL);
    int pid = getpid(), signal;
    MPI_Bcast(&pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank_in(MPI_COMM_WORLD) == 0) {
        MPI_Request request;
        MPI_Isend(new_pattern(LEN, 1), LEN, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        sigwait(&arrived, &signal);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        receive_pattern(LEN, 1, 0, 0, MPI_COMM_WORLD);
        kill(pid, SIGUSR1);
    }
    return MPI_Finalize();
}
