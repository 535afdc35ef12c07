/* What the tests of fault tolerance share. A failed check must not pass for a death, so each survivor ends with
 * finish(), and the suite counts the lines that it prints. */

#ifndef FAULTS_H
#define FAULTS_H

#include "pattern.h"
#include <mpi-ext.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static int rank, size;

static inline void start(int level)
{
    int provided;
    CHECK_OK(MPI_Init_thread(NULL, NULL, level, &provided));
    return_errors();
    rank = rank_in(MPI_COMM_WORLD);
    size = size_of(MPI_COMM_WORLD);
}

static inline int finish(void)
{
    CHECK_OK(MPI_Finalize());
    puts("survived");
    return 0;
}

static inline MPI_Comm copy_of(MPI_Comm comm)
{
    MPI_Comm copy;
    CHECK_OK(MPI_Comm_dup(comm, &copy));
    return copy;
}

static inline int class_of(int code)
{
    int error_class;
    CHECK_OK(MPI_Error_class(code, &error_class));
    return error_class;
}

/* Unlike a barrier, it cannot fail at one rank because another has left it and died or revoked. */
static inline void meet(MPI_Comm comm)
{
    int flag = 1, outcome = class_of(MPIX_Comm_agree(comm, &flag));
    CHECK(outcome == MPI_SUCCESS || outcome == MPIX_ERR_PROC_FAILED);
}

/* Kills one rank, once all have got this far. */
static inline void lose(int victim)
{
    meet(MPI_COMM_WORLD);
    if (rank == victim)
        raise(SIGKILL);
}

/* Kills the caller in the middle of whatever it does then. */
static inline void die_in(long microseconds)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {.it_value = {microseconds / 1000000, microseconds % 1000000 * 1000 + 1}};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &when, NULL) == 0);
}

/* The size of a group, which it frees. */
static inline int count_and_free(MPI_Group group)
{
    int count;
    CHECK_OK(MPI_Group_size(group, &count));
    CHECK_OK(MPI_Group_free(&group));
    return count;
}

static inline int failed_in(MPI_Comm comm)
{
    MPI_Group failed;
    CHECK_OK(MPIX_Comm_get_failed(comm, &failed));
    return count_and_free(failed);
}

static inline void await_failures(MPI_Comm comm, int count)
{
    while (failed_in(comm) < count)
        usleep(100);
}

static inline int is_revoked(MPI_Comm comm)
{
    int flag;
    CHECK_OK(MPIX_Comm_is_revoked(comm, &flag));
    return flag;
}

/* Checks that all survivors have the same value. */
static inline void check_unanimous(MPI_Comm comm, int value)
{
    int all = value, none = ~value;
    MPIX_Comm_agree(comm, &all);
    MPIX_Comm_agree(comm, &none);
    CHECK_THAT(all == value && none == ~value, "rank %d has %#x, but another has not", rank, value);
}

/* Runs the case that the program's first argument names. */
#define CASE(name) {#name, name}
struct named_case {
    const char *name;
    void (*run)(void);
};

static inline int run_case(const struct named_case *cases, int count, const char *name)
{
    for (int at = 0; at < count; at++) {
        if (strcmp(cases[at].name, name) == 0) {
            cases[at].run();
            return finish();
        }
    }
    check_failed(__FILE__, __LINE__, "there is no case %s", name);
}

#endif
