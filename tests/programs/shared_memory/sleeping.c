/* A rank that waits goes to sleep in the kernel, whether for a message or for room to send, and is woken. */

#include "pattern.h"

#include <unistd.h>

static void wait_until_asleep(int pid)
{
    char path[64], state = 'R';
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    while (state != 'S') {
        FILE *stat = fopen(path, "r");
        CHECK(stat != NULL && fscanf(stat, "%*d (%*[^)]) %c", &state) == 1);
        fclose(stat);
        usleep(1000);
    }
}

int main(void)
{
    enum { MORE_THAN_FITS = 20000 };
    MPI_Init(NULL, NULL);
    int sleeper = getpid(), rank = rank_in(MPI_COMM_WORLD);
    MPI_Bcast(&sleeper, 1, MPI_INT, 0, MPI_COMM_WORLD);
    for (int round = 0; round < 5; round++) {
        if (rank == 0) {
            receive_pattern(8, round, 1, 0, MPI_COMM_WORLD);
            for (int serial = 0; serial < MORE_THAN_FITS; serial++)
                send_pattern(8, serial, 1, 0, MPI_COMM_WORLD);
        } else {
            wait_until_asleep(sleeper);
            send_pattern(8, round, 0, 0, MPI_COMM_WORLD);
            receive_pattern(8, 0, 0, 0, MPI_COMM_WORLD);
            wait_until_asleep(sleeper);
            for (int serial = 1; serial < MORE_THAN_FITS; serial++)
                receive_pattern(8, serial, 0, 0, MPI_COMM_WORLD);
        }
    }
    return MPI_Finalize();
}
