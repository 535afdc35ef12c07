/* A first, short message arrives from a sender that stays out of MPI, and a long one from a sender that tests now and
 * then. The argument is a file by which the receiver says that it has the first. */

#include "pattern.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    enum { SHORT = 1000, LONG = (32 << 20) + 3 };
    CHECK_EQ(argc, 2);
    MPI_Init(NULL, NULL);
    if (rank_in(MPI_COMM_WORLD) == 0) {
        MPI_Request request;
        MPI_Send(new_pattern(SHORT, 1), SHORT, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        while (access(argv[1], F_OK) != 0)
            usleep(1000);
        MPI_Isend(new_pattern(LONG, 2), LONG, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        for (int is_done = 0; !is_done; usleep(50000))
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    } else {
        receive_pattern(SHORT, 1, 0, 0, MPI_COMM_WORLD);
        CHECK(fopen(argv[1], "w"));
        receive_pattern(LONG, 2, 0, 0, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
