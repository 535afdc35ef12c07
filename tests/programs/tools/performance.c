/* Sessions and handles of performance variables, in a program that turns monitoring on by itself. */

#include "../tool.h"

static void send_to_self(int messages)
{
    for (int out = 0, in; out < messages; out++)
        CHECK_OK(MPI_Sendrecv(&out, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
}

int main(void)
{
    const char *name = "pml_monitoring_messages_count";
    int index, count;
    total value;
    MPI_Comm copy, none = MPI_COMM_NULL;
    MPI_T_pvar_handle refused;
    start_tools();
    CHECK_OK(MPI_T_cvar_write(control("pml_monitoring_enable"), &(int){2}));
    CHECK_OK(MPI_Init(NULL, NULL));
    CHECK_OK(MPI_Comm_dup(MPI_COMM_SELF, &copy));
    send_to_self(1);

    struct meter first = stopped_meter(name, MPI_T_PVAR_CLASS_SIZE, copy);
    struct meter second = running_meter(name, MPI_T_PVAR_CLASS_SIZE, copy);
    struct meter through_self = running_meter("btl_self_messages_size", MPI_T_PVAR_CLASS_AGGREGATE, none);
    struct meter through_shm = running_meter("btl_shm_messages_size", MPI_T_PVAR_CLASS_AGGREGATE, none);
    CHECK_OK(MPI_Comm_free(&copy));
    send_to_self(2);
    CHECK_EQ(reading(first, 0), 0);
    CHECK_OK(MPI_T_pvar_start(first.session, MPI_T_PVAR_ALL_HANDLES));
    send_to_self(4);
    CHECK_OK(MPI_T_pvar_start(first.session, first.handle));
    CHECK_OK(MPI_T_pvar_stop(first.session, MPI_T_PVAR_ALL_HANDLES));
    send_to_self(8);
    CHECK_OK(MPI_T_pvar_start(first.session, first.handle));
    send_to_self(16);
    CHECK_OK(MPI_T_pvar_readreset(first.session, first.handle, &value));
    CHECK_EQ(value, 20);
    send_to_self(1);
    CHECK_EQ(reading(first, 0), 1);
    send_to_self(1);
    CHECK_OK(MPI_T_pvar_write(first.session, first.handle, &(total){100}));
    send_to_self(1);
    CHECK_EQ(reading(first, 0), 101);
    send_to_self(1);
    CHECK_OK(MPI_T_pvar_reset(first.session, MPI_T_PVAR_ALL_HANDLES));
    CHECK_EQ(reading(first, 0), 0);

    CHECK_OK(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_SIZE, &index));
    CHECK_EQ(MPI_T_pvar_handle_alloc(first.session, index, &none, &refused, &count), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_pvar_handle_alloc(first.session, index, NULL, &refused, &count), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_pvar_read(first.session, second.handle, &value), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_pvar_read(first.session, MPI_T_PVAR_ALL_HANDLES, &value), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_pvar_read(first.session, first.handle, NULL), MPI_T_ERR_INVALID);
    struct meter stale = first;
    CHECK_OK(MPI_T_pvar_handle_free(first.session, &first.handle));
    CHECK_EQ(MPI_T_pvar_start(stale.session, stale.handle), MPI_T_ERR_INVALID_HANDLE);
    CHECK_OK(MPI_T_pvar_session_free(&first.session));
    CHECK(first.session == MPI_T_PVAR_SESSION_NULL && first.handle == MPI_T_PVAR_HANDLE_NULL);
    CHECK_EQ(MPI_T_pvar_start(stale.session, MPI_T_PVAR_ALL_HANDLES), MPI_T_ERR_INVALID_SESSION);

    CHECK_OK(MPI_Finalize());
    CHECK_EQ(reading(second, 0), 34);
    CHECK_EQ(reading(through_self, 0), 34 * sizeof(int));
    CHECK_EQ(reading(through_shm, 0), 0);
    CHECK_OK(MPI_T_finalize());
}
