/* Programs count on some buffering: both ranks send 12 MB in short blocking messages before either receives. */

#include "pattern.h"

int main(void)
{
    MPI_Init(NULL, NULL);
    int peer = 1 - rank_in(MPI_COMM_WORLD);
    for (int serial = 0; serial < 12000; serial++)
        send_pattern(1000, serial, peer, 0, MPI_COMM_WORLD);
    for (int serial = 0; serial < 12000; serial++)
        receive_pattern(1000, serial, peer, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
