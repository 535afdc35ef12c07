/* Libfabric leaves the program's signal handlers and environment as they were, and no file of its own. */

#include "pattern.h"

#include <glob.h>
#include <signal.h>
#include <unistd.h>

static void (*handlers[32])(int);

static void own_handler(int signal)
{
    _exit(signal);
}

static void (*handler_of(int signal))(int)
{
    struct sigaction action;
    CHECK(sigaction(signal, NULL, &action) == 0);
    return action.sa_handler;
}

static void check_handlers(void)
{
    for (int signal = 1; signal < LENGTH(handlers); signal++)
        CHECK_THAT(handler_of(signal) == handlers[signal], "the handler of signal %d has changed", signal);
}

/* The shm provider names its file after the process. */
static int has_file(void)
{
    char pattern[64];
    glob_t found;
    snprintf(pattern, sizeof pattern, "/dev/shm/%d:*", getpid());
    return glob(pattern, 0, NULL, &found) == 0;
}

int main(int argc, char **argv)
{
    int is_shm = argc > 1 && strcmp(argv[1], "shm") == 0;
    signal(SIGTERM, own_handler);
    for (int signal = 1; signal < LENGTH(handlers); signal++)
        handlers[signal] = handler_of(signal);
    unsetenv("FI_UNIVERSE_SIZE");

    MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(getenv("FI_UNIVERSE_SIZE") == NULL);
    CHECK_EQ(has_file(), is_shm);
    if (!is_shm)
        check_handlers();
    CHECK_OK(MPI_Finalize());
    check_handlers();
    CHECK(!has_file());
    return 0;
}
