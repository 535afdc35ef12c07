/* Rank 0 enters the fence with a freed receive pending. Rank 1's synchronous send ends only if rank 0 makes progress
 * there. */

#include "check.h"
#include <unistd.h>

int main(void)
{
    static int value;
    MPI_Request request;
    MPI_Init(NULL, NULL);
    if (rank_in(MPI_COMM_WORLD) == 0) {
        MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    } else {
        usleep(100000);
        value = 7;
        MPI_Ssend(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    CHECK_EQ(value, 7);
    return 0;
}
