/* A fixed pattern for three ranks, whose profile is a fixture. With an argument, it moves there before it ends. */

#include "../check.h"
#include <unistd.h>

int main(int argc, char **argv)
{
    static char out[4000], in[4000];
    const int sizes[] = {0, 1, 2, 3, 4, 1000, 1024};
    CHECK_OK(MPI_Init(NULL, NULL));
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    for (int i = 0; i < LENGTH(sizes); i++)
        CHECK_OK(MPI_Sendrecv(out, sizes[i], MPI_CHAR, (rank + 1) % size, 0, in, sizeof in, MPI_CHAR,
                              (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Bcast(out, 100, MPI_CHAR, 0, MPI_COMM_WORLD));
    CHECK_OK(MPI_Reduce(out, in, 40, MPI_BYTE, MPI_BOR, 0, MPI_COMM_WORLD));
    CHECK_OK(MPI_Allreduce(out, in, 4000, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD));
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));

    MPI_Comm half;
    CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half));
    CHECK_OK(MPI_Comm_set_name(half, "every\tother"));
    CHECK_OK(MPI_Alltoall(out, 7, MPI_CHAR, in, 7, MPI_CHAR, half));
    CHECK_OK(MPI_Comm_free(&half));
    if (argc > 1)
        CHECK_EQ(chdir(argv[1]), 0);
    CHECK_OK(MPI_Finalize());
}
