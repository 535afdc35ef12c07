/* Proves that the ranks reach each other, and prints each one's place. An argument is a command for rank 0 to run. */

#include "check.h"

int main(int argc, char **argv)
{
    MPI_Init(NULL, NULL);
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD), sum, *app, has_app;
    if (argc > 1 && rank == 0)
        CHECK_EQ(system(argv[1]), 0);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, size * (size - 1) / 2);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app, &has_app);
    printf("%d of %d in program %d\n", rank, size, has_app ? *app : 0);
    MPI_Finalize();
}
