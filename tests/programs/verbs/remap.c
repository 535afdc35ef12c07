/* Both buffers of a long message get new pages at the same addresses, in every way that a program can do that. */

#define _GNU_SOURCE
#include "pattern.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LEN = 3 << 20 };

static void *map(void *at, int flags)
{
    void *start = mmap(at, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    CHECK(start != MAP_FAILED && (at == NULL || start == at));
    return start;
}

static void replace_pages(void *buffer, int way)
{
    switch (way) {
    case 0: CHECK(munmap(buffer, LEN) == 0), map(buffer, MAP_FIXED_NOREPLACE); break;
    case 1: CHECK(syscall(SYS_munmap, buffer, LEN) == 0), map(buffer, MAP_FIXED_NOREPLACE); break;
    case 2: map(buffer, MAP_FIXED); break;
    case 3: CHECK(madvise(buffer, LEN, MADV_DONTNEED) == 0); break;
    default: CHECK(mremap(map(NULL, 0), LEN, LEN, MREMAP_MAYMOVE | MREMAP_FIXED, buffer) == buffer);
    }
}

int main(void)
{
    MPI_Init(NULL, NULL);
    unsigned char *buffer = map(NULL, 0);
    for (int round = 0; round < 6; round++) {
        if (rank_in(MPI_COMM_WORLD) == 0) {
            for (size_t at = 0; at < LEN; at++)
                buffer[at] = pattern_at(at, round);
            CHECK(mprotect(buffer, LEN, round % 2 ? PROT_READ : PROT_READ | PROT_WRITE) == 0);
            MPI_Send(buffer, LEN, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
            CHECK(mprotect(buffer, LEN, PROT_READ | PROT_WRITE) == 0);
        } else {
            MPI_Recv(buffer, LEN, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            check_pattern(buffer, LEN, round);
        }
        replace_pages(buffer, round);
    }
    return MPI_Finalize();
}
