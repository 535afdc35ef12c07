/* Each rank talks to one peer on the next or previous host, and the caller prints what that and MPI_Init have cost it. */

#include "check.h"

#include <dirent.h>
#include <malloc.h>
#include <stdatomic.h>

/* Every request to the launcher allocates, so this counts those too. */
static atomic_long allocations;

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    allocations++;
    return __libc_realloc(old, size);
}

static long heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static long shared_bytes(void)
{
    char line[8192], modes[5];
    unsigned long start, end, total = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (sscanf(line, "%lx-%lx %4s", &start, &end, modes) == 3 && modes[3] == 's')
            total += end - start;
    fclose(maps);
    return total;
}

static long descriptors(void)
{
    long count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

int main(void)
{
    long held = descriptors(), heap = heap_bytes(), made = allocations;
    MPI_Init(NULL, NULL);
    made = allocations - made;
    heap = heap_bytes() - heap;

    /* One side speaks first, so that a pair never dials both ways at once. */
    int rank = rank_in(MPI_COMM_WORLD), peer = rank ^ atoi(getenv("KEEL_LOCAL_SIZE")), heard = -1;
    if (rank < peer)
        MPI_Send(&rank, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(&heard, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank > peer)
        MPI_Send(&rank, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
    CHECK_EQ(heard, peer);
    /* The other may have answered the call while it was still in MPI_Init. */
    if (rank < peer)
        printf("%ld %ld %ld %ld\n", made, heap, shared_bytes(), descriptors() - held);
    MPI_Finalize();
}
