/* Prints the thread level of plain MPI_Init: a parameter's effect that a program can see. */

#include "check.h"

int main(void)
{
    int level;
    MPI_Init(NULL, NULL);
    MPI_Query_thread(&level);
    puts(level == MPI_THREAD_SINGLE ? "single" : level == MPI_THREAD_FUNNELED ? "funneled"
         : level == MPI_THREAD_SERIALIZED ? "serialized" : "multiple");
    MPI_Finalize();
    return 0;
}
