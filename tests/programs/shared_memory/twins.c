/* Both ranks send from the same address, so that reading from the wrong process would succeed and give wrong data. */

#include "pattern.h"

#include <sys/mman.h>

int main(void)
{
    enum { LEN = 1 << 20 };
    MPI_Init(NULL, NULL);
    int rank = rank_in(MPI_COMM_WORLD);
    void *const address = (void *)0x7000000000;
    CHECK(mmap(address, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == address);
    memcpy(address, new_pattern(LEN, rank), LEN);
    MPI_Request request;
    MPI_Isend(address, LEN, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &request);
    receive_pattern(LEN, 1 - rank, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
