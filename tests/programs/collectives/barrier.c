/* No rank leaves a barrier before the last has entered it. */

#include "trials.h"

/* The `late` rank of the world enters only when all who must wait for it have seen that they do. */
static void hold_back(MPI_Comm comm, int late, int waits)
{
    int rank = rank_in(MPI_COMM_WORLD), done = 0;
    MPI_Request request;
    if (rank != late)
        MPI_Ibarrier(comm, &request);
    for (int round = 0; round < 20; round++) {
        int one = 1, ranks;
        MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (rank != late && waits)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK_THAT(!done, "rank %d left before rank %d came", rank, late);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == late)
        MPI_Ibarrier(comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD), cut = size / 2;
    MPI_Comm intra, inter = size > 1 ? two_groups(cut) : MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &intra);
    for (int late = 0; late < size; late++) {
        hold_back(intra, late, 1);
        if (size > 1)
            hold_back(inter, late, (rank < cut) != (late < cut));
    }
    return MPI_Finalize();
}
