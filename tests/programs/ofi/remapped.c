/* New memory at the address of old memory is what is sent and filled, even if the C library never saw the change. */

#include "pattern.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    enum { LEN = 256 << 10 };
    MPI_Init(NULL, NULL);
    unsigned char *bytes = NULL;
    for (int round = 0; round < 6; round++) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | (round > 0 ? MAP_FIXED : 0);
        bytes = (unsigned char *)syscall(SYS_mmap, bytes, (size_t)LEN, PROT_READ | PROT_WRITE, flags, -1, 0L);
        CHECK(bytes != MAP_FAILED);
        if (rank_in(MPI_COMM_WORLD) == 0) {
            for (int at = 0; at < LEN; at++)
                bytes[at] = pattern_at(at, round);
            MPI_Send(bytes, LEN, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(bytes, LEN, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            check_pattern(bytes, LEN, round);
        }
    }
    return MPI_Finalize();
}
