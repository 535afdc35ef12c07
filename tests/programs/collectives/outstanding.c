/* Nonblocking collectives keep apart from each other and from the program's messages, need none of their arguments but
 * the data, and advance while the rank waits for something else. */

#include "trials.h"

#define CALLS 300
#define LONG 20000

static int rank, size;

static void many_at_once(void)
{
    static int values[CALLS][MAX_RANKS];
    MPI_Request requests[CALLS], wildcard;
    int stray = 0, sum;
    MPI_Irecv(&stray, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard);
    for (int i = 0; i < CALLS; i++) {
        for (int j = 0; j < size; j++)
            values[i][j] = i * 1000 + rank * size + j;
        if (i % 3 == 0)
            MPI_Ibcast(values[i], size, MPI_INT, i % size, MPI_COMM_WORLD, &requests[i]);
        else if (i % 3 == 1)
            MPI_Iallreduce(MPI_IN_PLACE, values[i], size, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Ialltoall(MPI_IN_PLACE, 0, MPI_INT, values[i], 1, MPI_INT, MPI_COMM_WORLD, &requests[i]);
        if (i % 100 == 50) {
            MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            CHECK_EQ(sum, i * size);
        }
    }
    for (int step = 0; step < CALLS; step++) {
        int i = rank % 2 ? step : CALLS - 1 - step;
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        for (int j = 0; j < size; j++) {
            int expected[] = {i % size * size + j, (size - 1) * size + j, j * size + rank};
            CHECK_EQ(values[i][j], i * 1000 + expected[i % 3]);
        }
    }
    MPI_Send(&size, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
    CHECK_EQ(stray, size);
}

/* Adds by way of calls that communicate. */
static void add_through_mpi(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int *copy = malloc(*count * sizeof(int));
    MPI_Sendrecv(in, *count, *type, 0, 0, copy, *count, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, copy, *count, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    MPI_Reduce_local(copy, inout, *count, MPI_INT, MPI_SUM);
    free(copy);
}

static void arguments_are_freed_in_flight(void)
{
    static int mine[LONG], sums[LONG], blocking_sums[LONG], all[MAX_RANKS * LONG];
    int counts[MAX_RANKS], displacements[MAX_RANKS];
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request requests[2];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add_through_mpi, 0, &op);
    for (int i = 0; i < LONG; i++)
        mine[i] = i + rank;
    for (int i = 0; i < size; i++)
        counts[i] = LONG, displacements[i] = i * LONG;
    MPI_Allreduce(mine, blocking_sums, LONG, type, op, comm);

    /* Nothing can finish before rank 0 starts, and it does so when the others have freed everything. */
    if (rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Iallreduce(mine, sums, LONG, type, op, comm, &requests[0]);
    MPI_Iallgatherv(mine, LONG, type, all, counts, displacements, type, comm, &requests[1]);
    memset(counts, 0xff, sizeof counts);
    memset(displacements, 0xff, sizeof displacements);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    if (rank != 0)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    for (int i = 0; i < LONG; i++) {
        CHECK_EQ(sums[i], i * size + size * (size - 1) / 2);
        CHECK_EQ(blocking_sums[i], sums[i]);
    }
    for (int i = 0; i < size * LONG; i++)
        CHECK_EQ(all[i], i % LONG + i / LONG);
}

static void progress_while_receiving(void)
{
    int one = 1, ranks = 0, token;
    MPI_Request request;
    MPI_Iallreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    if (rank < size - 1)
        MPI_Recv(&token, 1, MPI_INT, rank + 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank > 0)
        MPI_Send(&one, 1, MPI_INT, rank - 1, 1, MPI_COMM_WORLD);
    CHECK_EQ(ranks, size);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    size = size_of(MPI_COMM_WORLD);
    many_at_once();
    arguments_are_freed_in_flight();
    progress_while_receiving();
    return MPI_Finalize();
}
