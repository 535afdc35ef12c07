/* Each rank runs the command that it is given, during MPI and after it. It has no child that it did not start. */

#include "check.h"
#include <sys/wait.h>

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    MPI_Init(NULL, NULL);
    CHECK_EQ(wait(NULL), -1);
    CHECK_EQ(system(argv[1]), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    CHECK_EQ(system(argv[1]), 0);
}
