/* A rank forks with messages under way, and the child writes over its copy of the buffer and exits. */

#include "pattern.h"

#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    MPI_Init(NULL, NULL);
    int peer = 1 - rank_in(MPI_COMM_WORLD), status;
    for (int len = 8; len < 8 << 20; len *= 16) {
        unsigned char *bytes = new_pattern(len, len);
        MPI_Request request;
        MPI_Isend(bytes, len, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
        pid_t child = fork();
        if (child == 0) {
            memset(bytes, 0, len);
            exit(42);
        }
        CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 42);
        receive_pattern(len, len, peer, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        free(bytes);
    }
    return MPI_Finalize();
}
