/* Which handler gets an error, and how long a handler lives. */

#include "check.h"

static int calls, seen_code;
static MPI_Comm seen_comm;

static void record(MPI_Comm *comm, int *code, ...)
{
    calls++;
    seen_comm = *comm;
    seen_code = *code;
}

static void free_the_communicator(MPI_Comm *comm, int *code, ...)
{
    record(comm, code);
    CHECK_OK(MPI_Comm_free(comm));
}

#define CHECK_RAISED(call, expected_class, comm) do { \
        int before = calls, code = (call); \
        CHECK_CLASS(code, expected_class); \
        CHECK(calls == before + 1 && seen_comm == (comm) && seen_code == code); \
    } while (0)

static void set_new_handler(MPI_Comm comm, MPI_Comm_errhandler_function *function)
{
    MPI_Errhandler handler;
    CHECK_OK(MPI_Comm_create_errhandler(function, &handler));
    CHECK_OK(MPI_Comm_set_errhandler(comm, handler));
    CHECK_OK(MPI_Errhandler_free(&handler));
    CHECK_EQ(handler, MPI_ERRHANDLER_NULL);
}

static void check_routing(void)
{
    MPI_Comm parent, child, result, world = MPI_COMM_WORLD;
    int value;
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    set_new_handler(parent, record);
    MPI_Comm_split(parent, 0, 0, &child);
    CHECK_RAISED(MPI_Comm_rank(parent, NULL), MPI_ERR_ARG, parent);
    CHECK_RAISED(MPI_Comm_split(child, -5, 0, &result), MPI_ERR_ARG, child);
    CHECK_RAISED(MPI_Comm_create(child, MPI_GROUP_NULL, &result), MPI_ERR_GROUP, child);
    CHECK_OK(MPI_Comm_call_errhandler(child, MPI_ERR_TAG));
    CHECK(seen_comm == child && seen_code == MPI_ERR_TAG);

    set_new_handler(MPI_COMM_SELF, record);
    CHECK_RAISED(MPI_Comm_rank(MPI_COMM_NULL, &value), MPI_ERR_COMM, MPI_COMM_SELF);
    CHECK_RAISED(MPI_Info_get_nkeys(MPI_INFO_NULL, &value), MPI_ERR_INFO, MPI_COMM_SELF);
    set_new_handler(MPI_COMM_WORLD, record);
    CHECK_RAISED(MPI_Comm_free(&world), MPI_ERR_COMM, MPI_COMM_WORLD);

    set_new_handler(child, free_the_communicator);
    CHECK_RAISED(MPI_Comm_rank(child, NULL), MPI_ERR_ARG, child);
    CHECK_RAISED(MPI_Comm_rank(child, &value), MPI_ERR_COMM, MPI_COMM_SELF);
    MPI_Comm_free(&parent);
}

/* MPI_COMM_SELF's handler would end the job. */
static void check_failed_requests(void)
{
    for (int free_first = 0; free_first < 2; free_first++) {
        MPI_Comm comm;
        MPI_Request receive;
        int sent[2] = {1, 2}, received;
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        set_new_handler(comm, record);
        MPI_Irecv(&received, 1, MPI_INT, 0, 0, comm, &receive);
        MPI_Send(sent, 2, MPI_INT, 0, 0, comm);
        if (free_first)
            MPI_Comm_free(&comm);
        CHECK_RAISED(MPI_Wait(&receive, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE, comm);
    }
}

static void check_references(void)
{
    MPI_Errhandler made, got, stale;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_get_errhandler(MPI_COMM_SELF, &got);
    CHECK_EQ(got, MPI_ERRORS_RETURN);
    CHECK_OK(MPI_Errhandler_free(&got));

    MPI_Comm_create_errhandler(record, &made);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, made);
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &got);
    CHECK_EQ(got, made);
    stale = made;
    CHECK_OK(MPI_Errhandler_free(&made));
    CHECK_OK(MPI_Errhandler_free(&got));
    CHECK_CLASS(MPI_Errhandler_free(&stale), MPI_ERR_ERRHANDLER);

    /* Saved and restored, as libraries do, after the program has freed its own handle. */
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &got);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, got);
    CHECK_OK(MPI_Errhandler_free(&got));
    CHECK_RAISED(MPI_Comm_size(MPI_COMM_WORLD, NULL), MPI_ERR_ARG, MPI_COMM_WORLD);
    CHECK_CLASS(MPI_Comm_create_errhandler(NULL, &made), MPI_ERR_ARG);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    check_failed_requests();
    check_routing();
    check_references();
    return MPI_Finalize();
}
