/* Control variables: their types and enumerations, and writes before and after MPI_Init. */

#include "../tool.h"

static void check_enumeration(void)
{
    int index, items, value, scope, length = 64;
    char name[64];
    MPI_Datatype datatype;
    MPI_T_enum levels;
    CHECK_OK(MPI_T_cvar_get_index("mpi_thread_level", &index));
    CHECK_OK(MPI_T_cvar_get_info(index, NULL, NULL, NULL, &datatype, &levels, NULL, NULL, NULL, &scope));
    CHECK_EQ(datatype, MPI_INT);
    CHECK_EQ(scope, MPI_T_SCOPE_ALL_EQ);
    CHECK_OK(MPI_T_enum_get_info(levels, &items, NULL, NULL));
    CHECK_EQ(items, 4);
    CHECK_OK(MPI_T_enum_get_item(levels, 2, &value, name, &length));
    CHECK_STR(name, "serialized");
    CHECK_EQ(length, 11);
    CHECK_EQ(MPI_T_enum_get_item(levels, 4, &value, name, &length), MPI_T_ERR_INVALID_INDEX);
    CHECK_EQ(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &items, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
    CHECK_OK(MPI_T_cvar_write(control("mpi_thread_level"), &value));

    length = 4;
    CHECK_OK(MPI_T_enum_get_info(levels, &items, name, &length));
    CHECK_STR(name, "mpi");
    length = 0;
    CHECK_OK(MPI_T_enum_get_info(levels, &items, name, &length));
    CHECK_EQ(length, sizeof "mpi_thread_level");
}

/* Each variable takes the value that it gives. */
static void rewrite_all(void)
{
    int variables, count, scope;
    CHECK_OK(MPI_T_cvar_get_num(&variables));
    for (int index = 0; index < variables; index++) {
        MPI_T_cvar_handle handle;
        CHECK_OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
        total *before = calloc(count, sizeof(total)), *after = calloc(count, sizeof(total));
        CHECK_OK(MPI_T_cvar_read(handle, before));
        CHECK_OK(MPI_T_cvar_get_info(index, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &scope));
        CHECK_EQ(MPI_T_cvar_write(handle, before), scope == MPI_T_SCOPE_READONLY ? MPI_T_ERR_CVAR_SET_NEVER : 0);
        CHECK_OK(MPI_T_cvar_read(handle, after));
        CHECK_THAT(memcmp(before, after, count * sizeof(total)) == 0, "variable %d has changed", index);
        free(before);
        free(after);
        MPI_T_cvar_handle stale = handle;
        CHECK_OK(MPI_T_cvar_handle_free(&handle));
        CHECK_EQ(handle, MPI_T_CVAR_HANDLE_NULL);
        CHECK_EQ(MPI_T_cvar_handle_free(&stale), MPI_T_ERR_INVALID_HANDLE);
    }
}

static void check_values(void)
{
    static char text[10000];
    total size;
    double seconds;
    CHECK_OK(MPI_T_cvar_read(control("btl_sm_eager_limit"), &size));
    CHECK_EQ(size, 2048);
    CHECK_OK(MPI_T_cvar_read(control("pml_sleep_after"), &seconds));
    CHECK(seconds == 0.25);
    CHECK_OK(MPI_T_cvar_read(control("pml"), text));
    CHECK_STR(text, "matching");
}

/* Run with --mca mpi_thread_level funneled --mca btl_shm_eager_limit 2k. */
int main(void)
{
    int level;
    start_tools();
    check_enumeration();
    CHECK_OK(MPI_T_cvar_write(control("pml_sleep_after"), &(double){0.25}));
    CHECK_OK(MPI_T_cvar_write(control("pml"), "ob1"));
    CHECK_EQ(MPI_T_cvar_write(control("pml_sleep_after"), &(double){-1}), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_cvar_write(control("mpi_thread_level"), &(int){4}), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_cvar_write(control("pml"), "matchin"), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_cvar_write(control("pml"), NULL), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_cvar_read(control("pml"), NULL), MPI_T_ERR_INVALID);
    rewrite_all();
    check_values();
    CHECK_OK(MPI_T_finalize());

    CHECK_OK(MPI_Init(NULL, NULL));
    CHECK_OK(MPI_Query_thread(&level));
    CHECK_EQ(level, MPI_THREAD_SERIALIZED);
    start_tools();
    CHECK_EQ(MPI_T_cvar_write(control("pml_sleep_after"), &(double){1}), MPI_T_ERR_CVAR_SET_NEVER);
    CHECK_OK(MPI_Finalize());
    check_values();
    CHECK_OK(MPI_T_finalize());
}
