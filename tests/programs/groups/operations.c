/* Every group call, on six ranks. A group is written as the digits of its members' world ranks. */

#include "check.h"
#include <limits.h>

static MPI_Group world;

static MPI_Group group_of(const char *digits)
{
    MPI_Group group;
    int ranks[6], n = strlen(digits);
    for (int i = 0; i < n; i++)
        ranks[i] = digits[i] - '0';
    CHECK_OK(MPI_Group_incl(world, n, ranks, &group));
    return group;
}

/* Also frees the group. */
static void check_members(MPI_Group *group, const char *expected)
{
    int ranks[6] = {0, 1, 2, 3, 4, 5}, size, rank;
    char digits[7] = {0};
    MPI_Group_size(*group, &size);
    CHECK_OK(MPI_Group_translate_ranks(*group, size, ranks, world, ranks));
    for (int i = 0; i < size; i++)
        digits[i] = '0' + ranks[i];
    CHECK_STR(digits, expected);
    const char *mine = strchr(digits, '0' + rank_in(MPI_COMM_WORLD));
    MPI_Group_rank(*group, &rank);
    CHECK_EQ(rank, mine ? mine - digits : MPI_UNDEFINED);
    CHECK_EQ(*group == MPI_GROUP_EMPTY, size == 0);
    CHECK_OK(MPI_Group_free(group));
    CHECK_EQ(*group, MPI_GROUP_NULL);
}

static int compare(const char *first, const char *second)
{
    int result;
    CHECK_OK(MPI_Group_compare(group_of(first), group_of(second), &result));
    return result;
}

#define CHECK_MAKES(call, expected) (CHECK_OK(call), check_members(&made, expected))

int main(void)
{
    MPI_Group made;
    int translated[3];
    MPI_Init(NULL, NULL);
    return_errors();
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    CHECK_MAKES(MPI_Group_union(group_of("402"), group_of("5210"), &made), "40251");
    CHECK_MAKES(MPI_Group_intersection(group_of("402"), group_of("5210"), &made), "02");
    CHECK_MAKES(MPI_Group_difference(group_of("5210"), group_of("402"), &made), "51");
    CHECK_MAKES(MPI_Group_difference(world, world, &made), "");
    CHECK_MAKES(MPI_Group_union(MPI_GROUP_EMPTY, group_of("31"), &made), "31");
    CHECK_MAKES(MPI_Group_incl(world, 0, NULL, &made), "");
    CHECK_MAKES(MPI_Group_excl(group_of("5432"), 2, (int[]){3, 1}, &made), "53");
    CHECK_MAKES(MPI_Group_range_incl(world, 2, (int[][3]){{5, 0, -2}, {0, 3, 2}}, &made), "53102");
    CHECK_MAKES(MPI_Group_range_incl(world, 1, (int[][3]){{1, INT_MAX, INT_MAX}}, &made), "1");
    CHECK_MAKES(MPI_Group_range_excl(world, 2, (int[][3]){{4, 4, 1}, {0, 5, 5}}, &made), "123");

    CHECK(compare("123", "123") == MPI_IDENT && compare("", "") == MPI_IDENT);
    CHECK_EQ(compare("123", "312"), MPI_SIMILAR);
    CHECK(compare("12", "123") == MPI_UNEQUAL && compare("124", "123") == MPI_UNEQUAL);
    MPI_Group_translate_ranks(world, 3, (int[]){2, MPI_PROC_NULL, 3}, group_of("42"), translated);
    CHECK(translated[0] == 1 && translated[1] == MPI_PROC_NULL && translated[2] == MPI_UNDEFINED);

    CHECK_CLASS(MPI_Group_translate_ranks(world, 1, (int[]){6}, world, translated), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_incl(world, 2, (int[]){1, 1}, &made), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_excl(world, 1, (int[]){-1}, &made), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_incl(world, -1, translated, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_incl(world, 1, NULL, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){{0, 0, 0}}, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){{3, 1, 1}}, &made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_excl(world, 1, (int[][3]){{0, INT_MAX, 1}}, &made), MPI_ERR_RANK);
    return MPI_Finalize();
}
