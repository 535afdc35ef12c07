/* Every way to send counts once, for the right process, on every kind of communicator. Needs level 2. */

#include "../tool.h"

enum { CLASSES = 66, LONGEST = 1 << 20, WAYS = 9 };
static const struct { int bytes, size_class; } lengths[] = {{0, 0}, {1, 1}, {7, 3}, {8, 4}, {LONGEST, 21}};
static char out[LONGEST], in[WAYS][LONGEST];

static void send_in_every_way(MPI_Comm comm, int to, int from, int bytes)
{
    MPI_Request receives[WAYS], request;
    for (int i = 0; i < WAYS; i++)
        CHECK_OK(MPI_Irecv(in[i], bytes, MPI_CHAR, from, 0, comm, &receives[i]));
    CHECK_OK(MPI_Barrier(comm));
    CHECK_OK(MPI_Send(out, bytes, MPI_CHAR, to, 0, comm));
    CHECK_OK(MPI_Ssend(out, bytes, MPI_CHAR, to, 0, comm));
    CHECK_OK(MPI_Rsend(out, bytes, MPI_CHAR, to, 0, comm));
    CHECK_OK(MPI_Bsend(out, bytes, MPI_CHAR, to, 0, comm));
    CHECK_OK(MPI_Isend(out, bytes, MPI_CHAR, to, 0, comm, &request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    for (int buffered = 0; buffered < 2; buffered++) {
        CHECK_OK((buffered ? MPI_Bsend_init : MPI_Send_init)(out, bytes, MPI_CHAR, to, 0, comm, &request));
        for (int round = 0; round < 2; round++) {
            CHECK_OK(MPI_Start(&request));
            CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        }
        CHECK_OK(MPI_Request_free(&request));
    }
    CHECK_OK(MPI_Waitall(WAYS, receives, MPI_STATUSES_IGNORE));

    /* None of these is a message. */
    CHECK_OK(MPI_Send(out, bytes, MPI_CHAR, MPI_PROC_NULL, 0, comm));
    CHECK_CLASS(MPI_Send(out, bytes, MPI_CHAR, to, -5, comm), MPI_ERR_TAG);
}

static void check_counts(MPI_Comm comm, int to, int from, int to_in_world)
{
    struct meter count = running_meter("pml_monitoring_messages_count", MPI_T_PVAR_CLASS_SIZE, comm);
    struct meter size = running_meter("pml_monitoring_messages_size", MPI_T_PVAR_CLASS_SIZE, comm);
    struct meter histogram = running_meter("pml_monitoring_messages_histogram", MPI_T_PVAR_CLASS_COUNTER, comm);
    struct meter internal = running_meter("pml_monitoring_internal_messages_count", MPI_T_PVAR_CLASS_SIZE, comm);
    struct meter world = running_meter("pml_monitoring_messages_count", MPI_T_PVAR_CLASS_SIZE, MPI_COMM_WORLD);
    total bytes = 0;
    for (int i = 0; i < LENGTH(lengths); i++) {
        send_in_every_way(comm, to, from, lengths[i].bytes);
        bytes += WAYS * lengths[i].bytes;
    }
    for (int peer = 0; peer < count.count; peer++) {
        CHECK_EQ(reading(count, peer), peer == to ? WAYS * LENGTH(lengths) : 0);
        CHECK_EQ(reading(size, peer), peer == to ? bytes : 0);
    }
    for (int peer = 0; peer < world.count; peer++)
        CHECK_EQ(reading(world, peer), peer == to_in_world ? WAYS * LENGTH(lengths) : 0);
    /* The barriers' messages are empty. */
    for (int i = 0; i < LENGTH(lengths); i++)
        CHECK_EQ(reading(histogram, to * CLASSES + lengths[i].size_class), WAYS + (i ? 0 : reading(internal, to)));
}

static void check_that_gaps_are_not_counted(void)
{
    MPI_Datatype strided;
    MPI_Message message;
    MPI_Request request;
    struct meter size = running_meter("pml_monitoring_messages_size", MPI_T_PVAR_CLASS_SIZE, MPI_COMM_SELF);
    CHECK_OK(MPI_Type_vector(3, 2, 10, MPI_CHAR, &strided));
    CHECK_OK(MPI_Type_commit(&strided));
    CHECK_OK(MPI_Isend(out, 5, strided, 0, 0, MPI_COMM_SELF, &request));
    CHECK_OK(MPI_Probe(0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Mprobe(0, 0, MPI_COMM_SELF, &message, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Mrecv(in, 30, MPI_CHAR, &message, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_EQ(reading(size, 0), 30);
}

int main(void)
{
    MPI_Comm reversed, half, inter;
    CHECK_OK(MPI_Init(NULL, NULL));
    return_errors();
    start_tools();
    CHECK_OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;

    check_counts(MPI_COMM_WORLD, next, previous, next);
    check_counts(MPI_COMM_SELF, 0, 0, rank);
    CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed));
    check_counts(reversed, size - 1 - previous, size - 1 - next, previous);
    if (size % 2 == 0) {
        CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half));
        CHECK_OK(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &inter));
        check_counts(inter, rank / 2, rank / 2, rank ^ 1);
    }
    check_that_gaps_are_not_counted();
    CHECK_OK(MPI_Finalize());
}
