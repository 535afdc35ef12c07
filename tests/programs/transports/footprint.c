/* Passes a token around, then prints what the transports have cost rank 0. Nothing of theirs outlives MPI_Finalize.
 * The argument, if any, is the number of threads that they start at once. */

#include "check.h"

#include <dirent.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static int listeners(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; descriptor++) {
        int listens = 0;
        getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
        count += listens;
    }
    return count;
}

/* Counts the threads beside the main one, or only those of them that block the signals that a program handles. */
static int other_threads(int only_deaf)
{
    int count = 0;
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(threads));) {
        char line[512];
        unsigned long long blocked = 0;
        snprintf(line, sizeof line, "/proc/self/task/%s/status", entry->d_name);
        FILE *status = atoi(entry->d_name) > 0 && atoi(entry->d_name) != getpid() ? fopen(line, "r") : NULL;
        if (!status)
            continue;
        while (fgets(line, sizeof line, status) && sscanf(line, "SigBlk: %llx", &blocked) != 1) {}
        fclose(status);
        count += !only_deaf || (blocked >> (SIGALRM - 1) & blocked >> (SIGINT - 1) & 1);
    }
    closedir(threads);
    return count;
}

static int is_asleep(int pid)
{
    char path[64], state;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *stat = fopen(path, "r");
    CHECK(stat != NULL && fscanf(stat, "%*d (%*[^)]) %c", &state) == 1);
    fclose(stat);
    return state == 'S';
}

int main(int argc, char **argv)
{
    /* So many that a rank which was not woken, and slept out its second, would overrun the time limit. */
    enum { ROUNDS = 300 };
    MPI_Init(NULL, NULL);
    CHECK(signal(SIGSEGV, SIG_DFL) == SIG_DFL);
    CHECK_EQ(other_threads(0), argc > 1 ? atoi(argv[1]) : 0);

    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD), sleeper = getpid();
    MPI_Bcast(&sleeper, 1, MPI_INT, 0, MPI_COMM_WORLD);
    for (int round = 0; round < ROUNDS; round++) {
        int token = round;
        if (rank == 0)
            MPI_Send(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&token, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(token, round);
        while (rank == size - 1 && !is_asleep(sleeper))
            usleep(100);
        if (rank != 0)
            MPI_Send(&token, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    }
    CHECK_EQ(other_threads(1), other_threads(0));
    if (rank == 0)
        printf("threads: %d, listeners: %s\n", other_threads(0), listeners() > 0 ? "some" : "none");

    MPI_Finalize();
    CHECK_EQ(listeners(), 0);
    /* The kernel lists a thread for a moment after it has been joined. */
    while (other_threads(0) > 0)
        usleep(100);
    return 0;
}
