/* No value of a handle crashes: stale ones, those of another kind and garbage are all refused. */

#include "check.h"
#include <stdint.h>

enum { MANY = 10000 };

static void check_refused(uintptr_t bits)
{
    int value;
    MPI_Comm comm = (MPI_Comm)bits;
    MPI_Group group = (MPI_Group)bits;
    MPI_Info info = (MPI_Info)bits;
    MPI_Errhandler handler = (MPI_Errhandler)bits;
    CHECK_CLASS(MPI_Comm_size(comm, &value), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Group_size(group, &value), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Group_free(&group), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Info_get_nkeys(info, &value), MPI_ERR_INFO);
    CHECK_CLASS(MPI_Info_free(&info), MPI_ERR_INFO);
    CHECK_CLASS(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler), MPI_ERR_ERRHANDLER);
    CHECK_CLASS(MPI_Errhandler_free(&handler), MPI_ERR_ERRHANDLER);
}

/* Enough to need several blocks of the table; each slot is then used again. */
static void check_many(void)
{
    static MPI_Info old[MANY], fresh[MANY];
    char key[MPI_MAX_INFO_KEY];
    for (int i = 0; i < MANY; i++) {
        CHECK_OK(MPI_Info_create(&old[i]));
        snprintf(key, sizeof key, "%d", i);
        CHECK_OK(MPI_Info_set(old[i], key, "value"));
    }
    for (int i = 0; i < MANY; i++) {
        MPI_Info copy = old[i];
        CHECK_OK(MPI_Info_get_nthkey(copy, 0, key));
        CHECK_EQ(atoi(key), i);
        CHECK_OK(MPI_Info_free(&copy));
        CHECK_OK(MPI_Info_create(&fresh[i]));
    }
    for (int i = 0; i < MANY; i++) {
        CHECK_CLASS(MPI_Info_free(&old[i]), MPI_ERR_INFO);
        CHECK_OK(MPI_Info_free(&fresh[i]));
    }
}

int main(void)
{
    MPI_Comm comm, stale;
    MPI_Group group;
    uint64_t random = 1;
    int value;
    MPI_Init(NULL, NULL);
    return_errors();
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    stale = comm;
    MPI_Comm_free(&comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_group(comm, &group);

    CHECK_CLASS(MPI_Comm_size((MPI_Comm)group, &value), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Group_size((MPI_Group)comm, &value), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Group_size((MPI_Group)MPI_COMM_WORLD, &value), MPI_ERR_GROUP);
    uintptr_t wrong[] = {0, 1, UINTPTR_MAX, (uintptr_t)stale, (uintptr_t)&value, (uintptr_t)MPI_INT,
                         (uintptr_t)MPI_COMM_NULL, (uintptr_t)MPI_COMM_WORLD + 2048, (uintptr_t)MPI_COMM_WORLD + (1 << 24)};
    for (int i = 0; i < LENGTH(wrong); i++)
        check_refused(wrong[i]);
    for (int i = 0; i < 500; i++)
        check_refused(random = random * 6364136223846793005u + 1442695040888963407u);
    check_many();
    CHECK_EQ(size_of(comm), size_of(MPI_COMM_WORLD));
    return MPI_Finalize();
}
