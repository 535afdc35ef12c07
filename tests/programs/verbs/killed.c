/* Rank 1 is killed unbeknown to the launcher, and rank 0 goes on sending to it. */

#include "pattern.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* The launcher would see its line to the rank close, so a child keeps that open, and nothing of the device. */
static void keep_lifeline_open(void)
{
    struct stat it;
    if (fork() != 0)
        return;
    for (int descriptor = 0; descriptor < 256; descriptor++)
        if (fstat(descriptor, &it) == 0 && (S_ISSOCK(it.st_mode) || S_ISFIFO(it.st_mode)))
            CHECK(fcntl(descriptor, F_SETFD, 0) == 0);
    CHECK(execlp("sleep", "sleep", "1000", NULL) == 0);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank_in(MPI_COMM_WORLD) == 1) {
        keep_lifeline_open();
        raise(SIGKILL);
    }
    for (;;)
        send_pattern(8, 0, 1, 0, MPI_COMM_WORLD);
}
