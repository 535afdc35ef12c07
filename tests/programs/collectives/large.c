/* Counts and displacements beyond an int. Two ranks. */

#define _GNU_SOURCE
#include "check.h"
#include <sys/mman.h>
#include <unistd.h>

#define PIECE ((size_t)1 << 22)
#define BEYOND_INT (((MPI_Count)1 << 31) + 9)

/* To save memory, all pieces but the first and the last are views of the same one. */
static char *long_buffer(void)
{
    int access = PROT_READ | PROT_WRITE, middle = memfd_create("middle", 0);
    char *data = mmap(NULL, BEYOND_INT + 1, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(data != MAP_FAILED && ftruncate(middle, PIECE) == 0);
    for (size_t at = PIECE; at + PIECE < BEYOND_INT; at += PIECE)
        CHECK(mmap(data + at, PIECE, access, MAP_SHARED | MAP_FIXED | MAP_POPULATE, middle, 0) != MAP_FAILED);
    return data;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    char *data = long_buffer(), own = 'a' + rank_in(MPI_COMM_WORLD);
    MPI_Count counts[] = {1, 1};
    MPI_Aint displacements[] = {BEYOND_INT - 1, 5};
    MPI_Gatherv_c(&own, 1, MPI_CHAR, data, counts, displacements, MPI_CHAR, 0, MPI_COMM_WORLD);
    data[PIECE] = data[BEYOND_INT] = own;
    MPI_Bcast_c(data, BEYOND_INT, MPI_CHAR, 0, MPI_COMM_WORLD);
    CHECK(data[5] == 'b' && data[PIECE] == 'a' && data[BEYOND_INT - 1] == 'a' && data[BEYOND_INT] == own);
    return MPI_Finalize();
}
