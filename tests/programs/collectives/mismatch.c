/* When the ranks disagree on a length, or one has no memory, all return, and none takes wrong data for a result. */

#include "trials.h"
#include <sys/resource.h>
#include <unistd.h>

static const MPI_Comm world = MPI_COMM_WORLD;
static int rank, size, in[4 * MAX_RANKS], out[4 * MAX_RANKS];

static void still_works(void)
{
    int one = 1, ranks;
    CHECK_OK(MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, world));
    CHECK_EQ(ranks, size);
}

static void broadcasts(void)
{
    MPI_Request request;
    CHECK_CLASS(MPI_Bcast(in, rank == 0 ? 1 : 4, MPI_INT, 0, world), rank == 0 ? MPI_SUCCESS : MPI_ERR_NOT_SAME);
    in[1] = rank;
    CHECK_OK(MPI_Ibcast(in, rank == 0 ? 4 : 1, MPI_INT, 0, world, &request));
    int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(code == MPI_SUCCESS, rank == 0);
    if (rank == 1)
        CHECK_CLASS(code, MPI_ERR_TRUNCATE);
    CHECK_EQ(in[1], rank);
}

static void reductions(void)
{
    for (int odd_one = 0; odd_one < size; odd_one++) {
        int count = rank == odd_one ? 2 : 3;
        CHECK(MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, world) != MPI_SUCCESS);
        CHECK(MPI_Reduce(in, out, count, MPI_INT, MPI_SUM, 0, world) != MPI_SUCCESS || rank != 0);
        CHECK(MPI_Scan(in, out, count, MPI_INT, MPI_SUM, world) != MPI_SUCCESS || rank < odd_one || rank == 0);
    }
}

static void blocks(void)
{
    int counts[MAX_RANKS], displacements[MAX_RANKS];
    CHECK(MPI_Gather(in, rank == size - 1 ? 2 : 1, MPI_INT, out, 1, MPI_INT, 0, world) != MPI_SUCCESS || rank != 0);
    CHECK_CLASS(MPI_Alltoall(in, 2, MPI_INT, out, 1, MPI_INT, world), MPI_ERR_TRUNCATE);

    /* Room to spare is no error where a block goes straight to its receiver. */
    for (int i = 0; i < size; i++)
        in[i] = 10 + i, counts[i] = i % 2, displacements[i] = i;
    out[0] = out[1] = -1;
    CHECK_OK(MPI_Scatterv(in, counts, displacements, MPI_INT, out, 4, MPI_INT, 0, world));
    CHECK(out[0] == (rank % 2 ? 10 + rank : -1) && out[1] == -1);
}

static void no_memory(void)
{
    enum { BYTES = 64 << 20 };
    char *data = calloc(BYTES, 1);
    struct rlimit before, tight;
    long pages;
    FILE *usage = fopen("/proc/self/statm", "r");
    CHECK(usage && fscanf(usage, "%ld", &pages) == 1 && getrlimit(RLIMIT_AS, &before) == 0);
    tight = (struct rlimit){pages * sysconf(_SC_PAGESIZE) + BYTES / 2, before.rlim_max};
    CHECK_EQ(setrlimit(RLIMIT_AS, rank == 0 ? &tight : &before), 0);
    int code = MPI_Scan(MPI_IN_PLACE, data, BYTES, MPI_BYTE, MPI_BOR, world);
    CHECK_CLASS(code, rank > 0 ? MPI_ERR_NOT_SAME : MPI_ERR_NO_MEM);
    CHECK_EQ(setrlimit(RLIMIT_AS, &before), 0);
    fclose(usage);
    free(data);
}

int main(int argc, char **argv)
{
    void (*tests[])(void) = {broadcasts, reductions, blocks, no_memory};
    MPI_Init(&argc, &argv);
    return_errors();
    rank = rank_in(world);
    size = size_of(world);
    for (int i = 0; i < LENGTH(tests); i++) {
        tests[i]();
        still_works();
    }
    return MPI_Finalize();
}
