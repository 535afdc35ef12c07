/* When one rank can have no more communicators, a constructor fails on every rank, and works again once it can.
 * The argument is the limit. */

#include "members.h"

int main(int argc, char **argv)
{
    MPI_Comm comm, last = MPI_COMM_NULL;
    int count = 0;
    MPI_Init(NULL, NULL);
    return_errors();
    if (rank_in(MPI_COMM_WORLD) == 0) {
        for (; MPI_Comm_dup(MPI_COMM_SELF, &comm) == MPI_SUCCESS; count++)
            last = comm;
        CHECK_EQ(count + 2, atoi(argv[1]));
    }
    CHECK_CLASS(MPI_Comm_dup(MPI_COMM_WORLD, &comm), MPI_ERR_OTHER);
    CHECK_EQ(comm, MPI_COMM_NULL);
    if (last != MPI_COMM_NULL)
        MPI_Comm_free(&last);
    for (int again = 0; again < 100; again++) {
        CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
        check_and_free(&comm, every(0, 1), every(0, 1));
    }
    return MPI_Finalize();
}
