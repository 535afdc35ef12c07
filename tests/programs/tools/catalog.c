/* Starting and ending MPI_T, its categories, and what it refuses. It prints the control variables. Monitoring is off. */

#include "../tool.h"

enum { MOST = 1000 };

static void check_categories(int prints)
{
    int categories, controls, variables, homes[2][MOST] = {{0}}, members[MOST], counts[3], found, events;
    char name[200];
    CHECK_OK(MPI_T_category_get_num(&categories));
    for (int index = 0; index < categories; index++) {
        CHECK_OK(MPI_T_category_get_info(index, name, &(int){200}, NULL, NULL, &counts[0], &counts[1], &counts[2]));
        CHECK_OK(MPI_T_category_get_index(name, &found));
        CHECK_EQ(found, index);
        for (int kind = 0; kind < 2; kind++) {
            CHECK_OK((kind ? MPI_T_category_get_pvars : MPI_T_category_get_cvars)(index, MOST, members));
            for (int i = 0; i < counts[kind]; i++)
                homes[kind][members[i]]++;
        }
        CHECK_OK(MPI_T_category_get_num_events(index, &events));
        CHECK_EQ(events, 0);
    }
    CHECK_OK(MPI_T_cvar_get_num(&controls));
    for (int index = 0; index < controls; index++) {
        CHECK_OK(MPI_T_cvar_get_info(index, name, &(int){200}, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
        CHECK_EQ(homes[0][index], 1);
        if (prints)
            puts(name);
    }
    CHECK_OK(MPI_T_pvar_get_num(&variables));
    for (int index = 0; index < variables; index++)
        CHECK_EQ(homes[1][index], 1);

    members[1] = -1;
    CHECK_OK(MPI_T_category_get_index("pml", &found));
    CHECK_OK(MPI_T_category_get_categories(found, 1, members));
    CHECK_EQ(members[1], -1);
    CHECK_OK(MPI_T_category_get_info(members[0], name, &(int){200}, NULL, NULL, NULL, NULL, NULL));
    CHECK_STR(name, "pml_matching");
    CHECK_EQ(MPI_T_category_get_cvars(found, -1, members), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_category_get_cvars(categories, 1, members), MPI_T_ERR_INVALID_INDEX);
}

static void check_refusals(void)
{
    int index, count;
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    MPI_T_event_registration registration;
    CHECK_OK(MPI_T_pvar_session_create(&session));
    CHECK_OK(MPI_T_pvar_get_index("pml_monitoring_messages_count", MPI_T_PVAR_CLASS_SIZE, &index));
    CHECK_EQ(MPI_T_pvar_handle_alloc(session, index, &world, &handle, &count), MPI_T_ERR_NOT_ACCESSIBLE);
    CHECK_EQ(MPI_T_pvar_handle_alloc(session, -1, &world, &handle, &count), MPI_T_ERR_INVALID_INDEX);
    CHECK_EQ(MPI_T_pvar_read(session, MPI_T_PVAR_HANDLE_NULL, &count), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_pvar_get_index("pml_monitoring_flush", MPI_T_PVAR_CLASS_SIZE, &index), MPI_T_ERR_INVALID_NAME);
    CHECK_EQ(MPI_T_cvar_get_index("no_such_name", &index), MPI_T_ERR_INVALID_NAME);
    CHECK_EQ(MPI_T_cvar_get_num(NULL), MPI_T_ERR_INVALID);

    CHECK_OK(MPI_T_event_get_num(&count));
    CHECK_EQ(MPI_T_event_handle_alloc(count, NULL, MPI_INFO_NULL, &registration), MPI_T_ERR_INVALID_INDEX);
    CHECK_EQ(MPI_T_event_handle_free(NULL, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
    CHECK_OK(MPI_T_source_get_num(&count));
    CHECK_EQ(MPI_T_source_get_timestamp(count, &(MPI_Count){0}), MPI_T_ERR_INVALID_INDEX);
    CHECK_CLASS(MPI_T_event_get_index("none", &index), MPI_T_ERR_INVALID_NAME);
}

int main(void)
{
    int count;
    CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    CHECK_EQ(MPI_T_init_thread(-1, &count), MPI_T_ERR_INVALID);
    start_tools();
    check_categories(1);
    check_refusals();

    /* The error handlers are fatal, and MPI_T calls none. */
    CHECK_OK(MPI_Init(NULL, NULL));
    start_tools();
    MPI_T_cvar_handle handle = control("pml_monitoring_enable");
    CHECK_OK(MPI_T_finalize());
    check_categories(0);
    check_refusals();
    CHECK_OK(MPI_Finalize());

    check_categories(0);
    check_refusals();
    CHECK_OK(MPI_T_cvar_read(handle, &count));
    CHECK_OK(MPI_T_finalize());
    CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    start_tools();
    CHECK_EQ(MPI_T_cvar_read(handle, &count), MPI_T_ERR_INVALID_HANDLE);
}
