/* What is special about collectives in shared memory. The suite gives every communicator its memory at once. */

#include "trials.h"
#include <dirent.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { LONG = 250000, BUFFERS = 512 << 10 };

static const MPI_Comm world = MPI_COMM_WORLD;
static int rank, size, in[LONG], out[LONG];

static void sums_right(MPI_Comm comm, int count)
{
    for (int i = 0; i < count; i++)
        in[i] = rank + i;
    CHECK_OK(MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, comm));
    for (int i = 0; i < count; i++)
        CHECK_EQ(out[i], size * (size - 1) / 2 + size * i);
}

/* Roots run ahead of the others, and calls of every kind follow each other through the same slots. */
static void calls_overlap(void)
{
    for (int turn = 0; turn < 400; turn++) {
        int root = turn / 20 % size, count = 1 + mix(turn, 0) % (turn % 5 ? 40 : 3000);
        for (int i = 0; i < count; i++)
            in[i] = rank == root ? turn + i : -1;
        CHECK_OK(MPI_Bcast(in, count, MPI_INT, root, world));
        CHECK(in[0] == turn && in[count - 1] == turn + count - 1);
        if (turn % 3 == 0) {
            CHECK_OK(MPI_Reduce(in, out, count, MPI_INT, MPI_SUM, root, world));
            CHECK(rank != root || (out[0] == size * in[0] && out[count - 1] == size * in[count - 1]));
        }
        if (turn % 31 == 0)
            sums_right(world, count);
    }
}

/* Where each rank stops reducing all of the vector, which is sooner from 10 ranks on. */
static void sums_are_right_around_the_change_of_algorithm(void)
{
    for (int count = 800; count < 1100; count += 14)
        sums_right(world, count);
}

static void pairs_keep_their_gaps(void)
{
    enum { PAIRS = 30001 };
    static struct { double value; int index, gap; } pairs[PAIRS];
    for (int count = 1; count <= PAIRS; count += PAIRS / 2) {
        for (int i = 0; i < PAIRS; i++)
            pairs[i].value = (rank + i) % size, pairs[i].index = rank, pairs[i].gap = rank;
        CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, pairs, count, MPI_DOUBLE_INT, MPI_MINLOC, world));
        for (int i = 0; i < count; i++)
            CHECK(pairs[i].value == 0 && (pairs[i].index + i) % size == 0 && pairs[i].gap == rank);
    }
}

/* Lengths that differ by many steps. */
static void ranks_stay_in_step_after_a_mismatch(void)
{
    for (int longer = 0; longer < 2; longer++) {
        int count = (rank == 0) == longer ? LONG : 3, wrong = longer ? MPI_ERR_TRUNCATE : MPI_ERR_NOT_SAME;
        CHECK_CLASS(MPI_Bcast(in, count, MPI_INT, 0, world), rank == 0 ? MPI_SUCCESS : wrong);
        CHECK(MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, world) != MPI_SUCCESS);
        CHECK(MPI_Reduce(in, out, count, MPI_INT, MPI_SUM, 0, world) != MPI_SUCCESS || rank != 0);
        int block = count / size, is_short = count == 3;
        CHECK_CLASS(MPI_Alltoall(in, block, MPI_INT, out, block, MPI_INT, world), is_short ? MPI_ERR_TRUNCATE : 0);
        CHECK_CLASS(MPI_Allgather(in, block, MPI_INT, out, block, MPI_INT, world), is_short ? MPI_ERR_TRUNCATE : 0);
        sums_right(world, LONG);
    }
}

/* Rank 0 comes to the barrier only after work that the others can do only from inside it. */
static void messages_move_meanwhile(void)
{
    int one = 1, ranks;
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    CHECK_OK(MPI_Iallreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, world, &requests[0]));
    if (rank == 1)
        CHECK_OK(MPI_Irecv(out, LONG, MPI_INT, 0, 0, world, &requests[1]));
    if (rank == 0) {
        CHECK_OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
        CHECK_OK(MPI_Ssend(in, LONG, MPI_INT, 1, 0, world));
    }
    CHECK_OK(MPI_Barrier(world));
    CHECK_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    CHECK_EQ(ranks, size);
}

/* Rank 0 is always the last to arrive, so it never waits, and it makes no other call. */
static void messages_move_at_a_rank_that_never_waits(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0)
        CHECK_OK(MPI_Irecv(out, 1, MPI_INT, 1, 0, world, &request));
    CHECK_OK(MPI_Barrier(world));
    if (rank == 1) {
        usleep(1000);
        CHECK_OK(MPI_Issend(in, 1, MPI_INT, 0, 0, world, &request));
    }
    for (int done = 0, turn = 0; !done; turn++) {
        CHECK(turn < 20);
        done = 1;
        if (rank == 0)
            usleep(20000);
        else
            CHECK_OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
        CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_LAND, world));
    }
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static void waiters_sleep(void)
{
    clock_t start = clock();
    if (rank == 0)
        usleep(300000);
    CHECK_OK(MPI_Barrier(world));
    CHECK(clock() - start < CLOCKS_PER_SEC / 10);
}

/* The bytes that the process's memory files hold. */
static long shared_bytes(void)
{
    long most = 0;
    DIR *descriptors = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        char target[8] = "";
        struct stat file;
        if (readlinkat(dirfd(descriptors), entry->d_name, target, 7) < 0)
            continue;
        if (!strcmp(target, "/memfd:") && fstat(atoi(entry->d_name), &file) == 0 && file.st_blocks * 512 > most)
            most = file.st_blocks * 512;
    }
    closedir(descriptors);
    return most;
}

/* The maker of the memory frees its communicator before the others have read what it left there. */
static void memory_stays_for_the_last_rank_and_no_longer(void)
{
    enum { TURNS = 40 };
    long before = shared_bytes();
    for (int turn = 0; turn < TURNS; turn++) {
        MPI_Comm copy;
        int value = rank == 0 ? turn + 1 : 0;
        CHECK_OK(MPI_Comm_dup(world, &copy));
        CHECK_OK(MPI_Barrier(copy));
        if (rank != 0)
            usleep(200);
        CHECK_OK(MPI_Bcast(&value, 1, MPI_INT, 0, copy));
        CHECK_EQ(value, turn + 1);
        CHECK_OK(MPI_Comm_free(&copy));
    }
    CHECK(before > 0 && shared_bytes() - before < 2L * size * BUFFERS);
}

/* All but rank 0 use up their limit, so that it alone could share memory for one more communicator. */
static void all_fall_back_if_one_must(void)
{
    enum { COPIES = 40, LIMIT = 16 << 20 };
    MPI_Comm some, copies[COPIES];
    long before = shared_bytes();
    CHECK_OK(MPI_Comm_split(world, rank == 0, 0, &some));
    for (int i = 0; i < COPIES; i++) {
        CHECK_OK(MPI_Comm_dup(some, &copies[i]));
        CHECK_OK(MPI_Barrier(copies[i]));
    }
    CHECK_OK(MPI_Barrier(world));
    long at_limit = shared_bytes();
    CHECK_OK(MPI_Comm_dup(world, &some));
    sums_right(some, 1);
    CHECK(shared_bytes() - before <= (size - 1L) * (LIMIT + (1 << 20)));
    /* Of two ranks, the other was alone in its copies and has spent nothing. */
    CHECK(size == 2 || shared_bytes() - at_limit < BUFFERS);
    /* Long messages make the transport's rings grow, which lie in the same memory. */
    CHECK_OK(MPI_Barrier(world));
    sums_right(some, LONG);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    return_errors();
    rank = rank_in(world);
    size = size_of(world);
    calls_overlap();
    sums_are_right_around_the_change_of_algorithm();
    pairs_keep_their_gaps();
    ranks_stay_in_step_after_a_mismatch();
    messages_move_meanwhile();
    messages_move_at_a_rank_that_never_waits();
    waiters_sleep();
    memory_stays_for_the_last_rank_and_no_longer();
    all_fall_back_if_one_must();
    return MPI_Finalize();
}
