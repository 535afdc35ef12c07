/* Each constructor, and its large-count twin, selects the right items and decodes to its arguments. */

#include "check.h"
#include <stdarg.h>

#define INTS(...) (int[]){__VA_ARGS__}
#define AINTS(...) (MPI_Aint[]){__VA_ARGS__}
#define COUNTS(...) (MPI_Count[]){__VA_ARGS__}

static void append(char *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsprintf(text + strlen(text), format, arguments);
    va_end(arguments);
}

/* Gives a constructor's integers, addresses and large counts as "i1 i2 a8 c3 ". */
static const char *decode(MPI_Datatype type, int expected_combiner)
{
    static char text[256];
    MPI_Count ni, na, nc, nt, counts[16];
    MPI_Aint addresses[16];
    MPI_Datatype types[2];
    int combiner, integers[16];
    MPI_Type_get_envelope_c(type, &ni, &na, &nc, &nt, &combiner);
    CHECK_EQ(combiner, expected_combiner);
    CHECK_EQ(nt, combiner == MPI_COMBINER_STRUCT ? 2 : 1);
    if (nc > 0) {
        MPI_Type_get_contents_c(type, ni, na, nc, nt, integers, addresses, counts, types);
    } else {
        int classic[3];
        MPI_Type_get_envelope(type, &classic[0], &classic[1], &classic[2], &combiner);
        CHECK(classic[0] == ni && classic[1] == na && classic[2] == nt && combiner == expected_combiner);
        MPI_Type_get_contents(type, ni, na, nt, integers, addresses, types);
    }
    CHECK(types[0] == MPI_INT);
    text[0] = 0;
    for (int i = 0; i < ni; i++) append(text, "i%d ", integers[i]);
    for (int i = 0; i < na; i++) append(text, "a%ld ", (long)addresses[i]);
    for (int i = 0; i < nc; i++) append(text, "c%ld ", (long)counts[i]);
    return text;
}

/* Sends two items of the type to this rank, and gives the index of each int that arrived. */
static const char *selection(MPI_Datatype type)
{
    static char text[256];
    int indices[64], received[64], count;
    MPI_Status status;
    for (int i = 0; i < LENGTH(indices); i++) indices[i] = i;
    MPI_Sendrecv(indices, 2, type, 0, 0, received, LENGTH(received), MPI_INT, 0, 0, MPI_COMM_SELF, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    text[0] = 0;
    for (int i = 0; i < count; i++) append(text, "%d ", received[i]);
    return text;
}

static MPI_Datatype classic, large;

static void expect(int combiner, const char *selected, const char *classic_contents, const char *large_contents)
{
    MPI_Type_commit(&classic);
    MPI_Type_commit(&large);
    CHECK_STR(selection(classic), selected);
    CHECK_STR(selection(large), selected);
    CHECK_STR(decode(classic, combiner), classic_contents);
    CHECK_STR(decode(large, combiner), large_contents);
    MPI_Type_free(&classic);
    MPI_Type_free(&large);
}

static void check_lists(void)
{
    MPI_Type_contiguous(2, MPI_INT, &classic);
    MPI_Type_contiguous_c(2, MPI_INT, &large);
    expect(MPI_COMBINER_CONTIGUOUS, "0 1 2 3 ", "i2 ", "c2 ");

    MPI_Type_vector(2, 1, 3, MPI_INT, &classic);
    MPI_Type_vector_c(2, 1, 3, MPI_INT, &large);
    expect(MPI_COMBINER_VECTOR, "0 3 4 7 ", "i2 i1 i3 ", "c2 c1 c3 ");

    MPI_Type_create_hvector(2, 1, 8, MPI_INT, &classic);
    MPI_Type_create_hvector_c(2, 1, 8, MPI_INT, &large);
    expect(MPI_COMBINER_HVECTOR, "0 2 3 5 ", "i2 i1 a8 ", "c2 c1 c8 ");

    MPI_Type_indexed(2, INTS(1, 2), INTS(5, 1), MPI_INT, &classic);
    MPI_Type_indexed_c(2, COUNTS(1, 2), COUNTS(5, 1), MPI_INT, &large);
    expect(MPI_COMBINER_INDEXED, "5 1 2 10 6 7 ", "i2 i1 i2 i5 i1 ", "c2 c1 c2 c5 c1 ");

    MPI_Type_create_hindexed(2, INTS(1, 2), AINTS(20, 4), MPI_INT, &classic);
    MPI_Type_create_hindexed_c(2, COUNTS(1, 2), COUNTS(20, 4), MPI_INT, &large);
    expect(MPI_COMBINER_HINDEXED, "5 1 2 10 6 7 ", "i2 i1 i2 a20 a4 ", "c2 c1 c2 c20 c4 ");

    MPI_Type_create_indexed_block(2, 1, INTS(3, 0), MPI_INT, &classic);
    MPI_Type_create_indexed_block_c(2, 1, COUNTS(3, 0), MPI_INT, &large);
    expect(MPI_COMBINER_INDEXED_BLOCK, "3 0 7 4 ", "i2 i1 i3 i0 ", "c2 c1 c3 c0 ");

    MPI_Type_create_hindexed_block(2, 1, AINTS(12, 0), MPI_INT, &classic);
    MPI_Type_create_hindexed_block_c(2, 1, COUNTS(12, 0), MPI_INT, &large);
    expect(MPI_COMBINER_HINDEXED_BLOCK, "3 0 7 4 ", "i2 i1 a12 a0 ", "c2 c1 c12 c0 ");

    MPI_Datatype fields[] = {MPI_INT, MPI_2INT};
    MPI_Type_create_struct(2, INTS(1, 1), AINTS(0, 8), fields, &classic);
    MPI_Type_create_struct_c(2, COUNTS(1, 1), COUNTS(0, 8), fields, &large);
    expect(MPI_COMBINER_STRUCT, "0 2 3 4 6 7 ", "i2 i1 i1 a0 a8 ", "c2 c1 c1 c0 c8 ");

    MPI_Type_create_resized(MPI_INT, -4, 12, &classic);
    MPI_Type_create_resized_c(MPI_INT, -4, 12, &large);
    expect(MPI_COMBINER_RESIZED, "0 3 ", "a-4 a12 ", "c-4 c12 ");
}

static void check_arrays(void)
{
    MPI_Type_create_subarray(2, INTS(3, 4), INTS(2, 1), INTS(0, 3), MPI_ORDER_C, MPI_INT, &classic);
    MPI_Type_create_subarray_c(2, COUNTS(3, 4), COUNTS(2, 1), COUNTS(0, 3), MPI_ORDER_C, MPI_INT, &large);
    expect(MPI_COMBINER_SUBARRAY, "3 7 15 19 ", "i2 i3 i4 i2 i1 i0 i3 i12 ", "i2 i12 c3 c4 c2 c1 c0 c3 ");

    int *how = INTS(MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK), *blocks = INTS(2, MPI_DISTRIBUTE_DFLT_DARG);
    MPI_Type_create_darray(4, 1, 2, INTS(5, 3), how, blocks, INTS(2, 2), MPI_ORDER_FORTRAN, MPI_INT, &classic);
    MPI_Type_create_darray_c(4, 1, 2, COUNTS(5, 3), how, blocks, INTS(2, 2), MPI_ORDER_FORTRAN, MPI_INT, &large);
    expect(MPI_COMBINER_DARRAY, "10 11 14 25 26 29 ", "i4 i1 i2 i5 i3 i18 i17 i2 i19 i2 i2 i15 ",
           "i4 i1 i2 i18 i17 i2 i19 i2 i2 i15 c5 c3 ");
}

static void check_that_an_ingredient_outlives_its_handle(void)
{
    MPI_Datatype inner, outer, recovered;
    MPI_Type_vector(2, 1, 3, MPI_INT, &inner);
    MPI_Type_commit(&inner);
    MPI_Type_dup(inner, &outer);
    MPI_Type_free(&inner);
    CHECK_STR(selection(outer), "0 3 4 7 ");
    MPI_Type_get_contents(outer, 0, 0, 1, NULL, NULL, &recovered);
    MPI_Type_free(&outer);
    CHECK_STR(decode(recovered, MPI_COMBINER_VECTOR), "i2 i1 i3 ");
    MPI_Type_free(&recovered);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    check_lists();
    check_arrays();
    check_that_an_ingredient_outlives_its_handle();
    return MPI_Finalize();
}
