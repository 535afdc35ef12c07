/* Reductions agree with C's own arithmetic, and a user's operation gets the user's datatype. */

#include "check.h"
#include <complex.h>
#include <float.h>

#define CHECK_REDUCES(type, datatype, op, left, right, expected) \
    do {                                                         \
        type in[] = {right, left}, inout[] = {left, right};      \
        MPI_Reduce_local(in, inout, 2, datatype, op);            \
        CHECK(inout[0] == (expected) && inout[1] == (expected)); \
    } while (0)

#define CHECK_LOCATES(type, datatype)                                                                        \
    do {                                                                                                     \
        struct { type value; int index; } high[3],                                                          \
            in[] = {{1, 5}, {2, 3}, {-3, 9}}, low[] = {{2, 0}, {2, 4}, {-3, 8}};                             \
        memcpy(high, low, sizeof high);                                                                      \
        MPI_Reduce_local(in, low, 3, datatype, MPI_MINLOC);                                                  \
        MPI_Reduce_local(in, high, 3, datatype, MPI_MAXLOC);                                                 \
        CHECK(low[0].value == 1 && low[0].index == 5 && low[1].index == 3 && low[2].index == 8);             \
        CHECK(high[0].value == 2 && high[0].index == 0 && high[1].index == 3 && high[2].index == 8);         \
    } while (0)

static void check_predefined(void)
{
    const long double nearly_one = 1 + LDBL_EPSILON;
    CHECK_REDUCES(long double, MPI_LONG_DOUBLE, MPI_SUM, 1, LDBL_EPSILON, nearly_one);
    CHECK_REDUCES(long double, MPI_LONG_DOUBLE, MPI_PROD, 3, 1e4000L, 3 * 1e4000L);
    CHECK_REDUCES(long double, MPI_LONG_DOUBLE, MPI_MAX, 1, nearly_one, nearly_one);
    CHECK_REDUCES(long double complex, MPI_C_LONG_DOUBLE_COMPLEX, MPI_PROD, 1 + 2 * I, 3 - 4 * I, 11 + 2 * I);
    CHECK_REDUCES(char, MPI_CHAR, MPI_MIN, (char)200, 1, (char)200 < 1 ? (char)200 : 1);
    CHECK_LOCATES(short, MPI_SHORT_INT);
    CHECK_LOCATES(int, MPI_2INT);
    CHECK_LOCATES(long, MPI_LONG_INT);
    CHECK_LOCATES(float, MPI_FLOAT_INT);
    CHECK_LOCATES(double, MPI_DOUBLE_INT);
    CHECK_LOCATES(long double, MPI_LONG_DOUBLE_INT);
}

static MPI_Datatype given;

/* Composes maps x -> a * x + b, which is associative but not commutative. */
static void compose(void *in, void *inout, int *len, MPI_Datatype *type)
{
    int size, *first = in, *second = inout;
    CHECK(*type == given);
    MPI_Type_size(*type, &size);
    CHECK_EQ(size, 2 * sizeof(int));
    for (int i = 0; i < 2 * *len; i += 2) {
        second[i + 1] += second[i] * first[i + 1];
        second[i] *= first[i];
    }
}

static void check_handles_freed_during_a_reduction(void)
{
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD), commutes;
    int mine[2] = {2, rank}, all[2], expected = 0;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request request;
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Type_commit(&type);
    given = type;
    MPI_Op_create(compose, 0, &op);
    MPI_Op_commutative(op, &commutes);
    CHECK(!commutes);

    /* A rank starts only once the one before it has freed its handles, so those are still needed afterwards. */
    if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Iallreduce(mine, all, 1, type, op, MPI_COMM_WORLD, &request);
    MPI_Type_free(&type);
    MPI_Op_free(&op);
    CHECK(op == MPI_OP_NULL);
    if (rank + 1 < size) MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    for (int i = 0; i < size; i++) expected = 2 * expected + i;
    CHECK(all[0] == 1 << size && all[1] == expected);
    return_errors();
    CHECK_CLASS(MPI_Type_size(given, &size), MPI_ERR_TYPE);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    check_predefined();
    check_handles_freed_during_a_reduction();
    return MPI_Finalize();
}
