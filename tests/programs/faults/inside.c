/* Two ranks are killed at moments that a seed picks, while all repeat one call. Survivors must see the same results.
 * Usage: inside CALL SEED */

#include "faults.h"

static MPI_Comm comm, half;

/* Each returns its result in a form that all survivors must share. */
static int agree(void)
{
    int flag = ~(1 << rank), outcome = class_of(MPIX_Comm_agree(comm, &flag));
    CHECK(!(flag >> rank & 1));
    return flag << 8 | outcome;
}

static int shrink(void)
{
    MPI_Comm survivors;
    CHECK_OK(MPIX_Comm_shrink(comm, &survivors));
    CHECK_OK(MPI_Comm_free(&comm));
    comm = survivors;
    return size_of(comm);
}

static int created(int code, MPI_Comm *made)
{
    CHECK(code == MPI_SUCCESS || class_of(code) == MPIX_ERR_PROC_FAILED);
    if (*made != MPI_COMM_NULL) {
        meet(*made);
        CHECK_OK(MPI_Comm_free(made));
    }
    return class_of(code);
}

static int duplicate(void)
{
    MPI_Comm made;
    return created(MPI_Comm_dup(comm, &made), &made);
}

static int split(void)
{
    MPI_Comm made;
    return created(MPI_Comm_split(comm, rank == 2 ? MPI_UNDEFINED : rank % 2, 0, &made), &made);
}

static int create_group(void)
{
    MPI_Comm made;
    MPI_Group all;
    CHECK_OK(MPI_Comm_group(comm, &all));
    int code = MPI_Comm_create_group(comm, all, 0, &made);
    CHECK_OK(MPI_Group_free(&all));
    return created(code, &made);
}

static int connect_halves(void)
{
    MPI_Comm made;
    return created(MPI_Intercomm_create(half, 0, comm, 1 - rank % 2, 0, &made), &made);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*call)(void);
    } calls[] = {CASE(agree), CASE(shrink), CASE(duplicate), CASE(split), CASE(create_group), CASE(connect_halves)};
    int seed = atoi(argv[2]), (*call)(void) = NULL;
    for (int at = 0; at < LENGTH(calls); at++)
        call = strcmp(calls[at].name, argv[1]) == 0 ? calls[at].call : call;
    start(MPI_THREAD_SINGLE);
    comm = copy_of(MPI_COMM_WORLD);
    CHECK_OK(MPI_Comm_split(comm, rank % 2, 0, &half));
    meet(comm);
    srand(seed + rank);
    int is_victim = rank == seed % size || rank == (seed + 1) % size;
    if (is_victim)
        die_in(rand() % (call ? 3000 : 300));

    /* The results are compared at the end, so that the deaths fall inside the call. */
    unsigned digest = 0;
    for (int is_over = !call, round = 1; !is_over; round++) {
        digest = digest * 31 + call();
        if (round % 16 == 0) {
            is_over = failed_in(MPI_COMM_WORLD) == 2;
            MPIX_Comm_agree(MPI_COMM_WORLD, &is_over);
        }
    }
    if (call)
        check_unanimous(MPI_COMM_WORLD, digest);
    /* With no call named, the deaths fall inside MPI_Finalize or just after it. */
    CHECK_OK(MPI_Finalize());
    while (is_victim)
        pause();
    puts("survived");
    return 0;
}
