/* A datatype of more than 4 GiB, sent between two ranks, and a reduction of more items than an int can count.
 * Both use little memory: the sender's rows coincide, and the receiver maps one region many times. */

#define _GNU_SOURCE
#include "check.h"
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ROW = 1 << 20, ROWS = 4098, REGION = 4 * ROW };

/* Address space in which only the first and last regions are memory of their own. */
static char *folded_memory(size_t size)
{
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int file = memfd_create("region", 0);
    CHECK(start != MAP_FAILED && file >= 0 && ftruncate(file, REGION) == 0);
    const int flags = MAP_SHARED | MAP_FIXED | MAP_POPULATE;
    for (size_t at = REGION; at + 2 * REGION <= size; at += REGION)
        CHECK(mmap(start + at, REGION, PROT_READ | PROT_WRITE, flags, file, 0) != MAP_FAILED);
    close(file);
    return start;
}

static void send_rows(void)
{
    /* Each row starts one byte after the last, so no two have the same contents. */
    static char source[ROW + ROWS];
    for (int i = 0; i < LENGTH(source); i++) source[i] = 1 + i % 127;
    MPI_Datatype rows;
    MPI_Type_vector(ROWS, ROW, 1, MPI_CHAR, &rows);
    MPI_Type_commit(&rows);
    MPI_Send(source, 1, rows, 1, 0, MPI_COMM_WORLD);
    MPI_Type_free(&rows);
}

static void receive_rows(void)
{
    const MPI_Count total = (MPI_Count)ROWS * ROW, stride = ROW + 1;
    MPI_Datatype rows;
    MPI_Count size, lb, extent, elements;
    int narrow;
    MPI_Type_vector_c(ROWS, ROW, stride, MPI_CHAR, &rows);
    MPI_Type_commit(&rows);
    MPI_Type_size_c(rows, &size);
    MPI_Type_get_true_extent_x(rows, &lb, &extent);
    CHECK(size == total && lb == 0 && extent == total + ROWS - 1);
    MPI_Type_size(rows, &narrow);
    CHECK_EQ(narrow, MPI_UNDEFINED);
    MPI_Pack_size(1, rows, MPI_COMM_WORLD, &narrow);
    CHECK_EQ(narrow, MPI_UNDEFINED);

    char *target = folded_memory(extent);
    MPI_Status status;
    MPI_Recv(target, 1, rows, 0, 0, MPI_COMM_WORLD, &status);
    for (MPI_Count row = 0; row < ROWS; row += ROWS - 1)
        for (int i = 0; i < ROW; i++) CHECK_EQ(target[row * stride + i], 1 + (row + i) % 127);
    CHECK(target[ROW] == 0 && target[(ROWS - 1) * stride - 1] == 0);

    MPI_Get_count(&status, rows, &narrow);
    CHECK_EQ(narrow, 1);
    MPI_Get_elements(&status, rows, &narrow);
    CHECK_EQ(narrow, MPI_UNDEFINED);
    MPI_Get_elements_c(&status, rows, &elements);
    CHECK_EQ(elements, total);
    MPI_Type_free(&rows);
}

static char *next_in, *next_inout;
static int calls;

static void note_large(void *in, void *inout, MPI_Count *len, MPI_Datatype *type)
{
    CHECK(in == next_in && inout == next_inout && *len > 0 && *type == MPI_SHORT);
    next_in += *len * sizeof(short);
    next_inout += *len * sizeof(short);
    calls++;
}

static void note(void *in, void *inout, int *len, MPI_Datatype *type)
{
    note_large(in, inout, &(MPI_Count){*len}, type);
}

static void reduce_many(MPI_Op op, int expected_calls)
{
    const MPI_Count count = 2LL * INT_MAX + 5, bytes = count * sizeof(short);
    char *in = mmap(NULL, 2 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(in != MAP_FAILED);
    next_in = in, next_inout = in + bytes, calls = 0;
    MPI_Reduce_local_c(in, in + bytes, count, MPI_SHORT, op);
    CHECK(next_in == in + bytes && calls == expected_calls);
    munmap(in, 2 * bytes);
    MPI_Op_free(&op);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    if (rank_in(MPI_COMM_WORLD) == 0)
        send_rows();
    else
        receive_rows();

    MPI_Op op;
    MPI_Op_create(note, 1, &op);
    reduce_many(op, 3);
    MPI_Op_create_c(note_large, 1, &op);
    reduce_many(op, 1);
    return MPI_Finalize();
}
