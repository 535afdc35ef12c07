/* What a death does to point-to-point calls. The last rank dies. */

#include "faults.h"

enum { LONG = 4 << 20 };

static int victim;

static void check_that_others_go_on(void)
{
    int next = (rank + 1) % victim, previous = (rank + victim - 1) % victim, heard;
    CHECK_OK(MPI_Sendrecv(&rank, 1, MPI_INT, next, 9, &heard, 1, MPI_INT, previous, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK_EQ(heard, previous);
}

static void never_spoken_to(void)
{
    if (rank == victim)
        raise(SIGKILL);
    if (rank % 2)
        CHECK_CLASS(MPI_Ssend(NULL, 0, MPI_INT, victim, 0, MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Recv(NULL, 0, MPI_INT, victim, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Send(NULL, 0, MPI_INT, victim, 0, MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Probe(victim, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    check_that_others_go_on();
}

/* The victim has announced a message to rank 0, and rank 1 has announced one to it. */
static void in_a_rendezvous(void)
{
    unsigned char *bytes = new_pattern(LONG, 1);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == victim || rank == 1)
        CHECK_OK(MPI_Isend(bytes, LONG, MPI_BYTE, rank == 1 ? victim : 0, 0, MPI_COMM_WORLD, &request));
    if (rank == victim || rank == 0)
        CHECK_OK(MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    lose(victim);
    await_failures(MPI_COMM_WORLD, 1);
    if (rank == 0)
        CHECK_OK(MPI_Irecv(bytes, LONG, MPI_BYTE, victim, 0, MPI_COMM_WORLD, &request));
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), rank < 2 ? MPIX_ERR_PROC_FAILED : MPI_SUCCESS);
    check_that_others_go_on();
}

/* The victim streams messages of one length to rank 0. Each that arrives must be whole. */
static void in_mid_stream(int len)
{
    unsigned char *patterns[] = {new_pattern(len, 0), new_pattern(len, 1)}, *room = new_bytes(len);
    int code = MPI_SUCCESS;
    meet(MPI_COMM_WORLD);
    for (int sent = 0; rank == victim; sent++) {
        if (sent == 2)
            die_in(2000);
        CHECK_OK(MPI_Send(patterns[sent % 2], len, MPI_BYTE, 0, 0, MPI_COMM_WORLD));
    }
    for (int got = 0; rank == 0 && code == MPI_SUCCESS; got++) {
        code = MPI_Recv(room, len, MPI_BYTE, victim, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(code != MPI_SUCCESS || memcmp(room, patterns[got % 2], len) == 0);
    }
    CHECK_CLASS(code, rank == 0 ? MPIX_ERR_PROC_FAILED : MPI_SUCCESS);
    check_that_others_go_on();
}

static void in_short_messages(void)
{
    in_mid_stream(12000);
}

static void in_long_messages(void)
{
    in_mid_stream(LONG);
}

static void with_wildcards_pending(void)
{
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request receive, exchange, pair[2];
    MPI_Status statuses[2];
    int heard = -1, is_done, count;
    CHECK_OK(MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, 0, world, &receive));
    CHECK_OK(MPI_Isendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 1, NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, world, &exchange));
    lose(victim);
    CHECK_CLASS(MPI_Wait(&receive, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING);
    CHECK_CLASS(MPI_Test(&receive, &is_done, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING);
    CHECK(receive != MPI_REQUEST_NULL && !is_done);
    CHECK_CLASS(MPI_Testany(1, &receive, &count, &is_done, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING);
    CHECK(count == 0 && !is_done);
    CHECK_CLASS(MPI_Testall(1, &receive, &is_done, statuses), MPI_ERR_IN_STATUS);
    CHECK(!is_done);
    CHECK_CLASS(MPI_Wait(&exchange, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK_OK(MPI_Isendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 1, NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, world, &exchange));
    CHECK_CLASS(MPI_Wait(&exchange, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 2, world, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Probe(MPI_ANY_SOURCE, 2, world, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);

    pair[0] = receive;
    CHECK_OK(MPI_Irecv(NULL, 0, MPI_INT, rank, 3, world, &pair[1]));
    CHECK_CLASS(MPI_Waitall(2, pair, statuses), MPI_ERR_IN_STATUS);
    CHECK_CLASS(statuses[0].MPI_ERROR, MPIX_ERR_PROC_FAILED_PENDING);
    CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_PENDING);

    CHECK_OK(MPIX_Comm_ack_failed(world, 1, &count));
    CHECK_OK(MPI_Test(&receive, &is_done, MPI_STATUS_IGNORE));
    CHECK(!is_done);
    meet(world);
    CHECK_OK(MPI_Send(&rank, 1, MPI_INT, (rank + 1) % victim, 0, world));
    CHECK_OK(MPI_Send(NULL, 0, MPI_INT, rank, 3, world));
    CHECK_OK(MPI_Waitall(2, pair, statuses));
    CHECK_EQ(heard, (rank + victim - 1) % victim);
}

/* The launcher, the transport and many agreements all bring the same news. */
static void with_many_communicators(void)
{
    MPI_Comm comms[20];
    MPI_Request requests[LENGTH(comms)];
    int flags[LENGTH(comms)] = {0};
    for (int at = 0; at < LENGTH(comms); at++)
        comms[at] = copy_of(MPI_COMM_WORLD);
    lose(victim);
    for (int at = 0; at < LENGTH(comms); at++)
        CHECK_OK(MPIX_Comm_iagree(comms[at], &flags[at], &requests[at]));
    for (int at = 0; at < LENGTH(comms); at++) {
        CHECK_CLASS(MPI_Wait(&requests[at], MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
        CHECK_EQ(failed_in(comms[at]), 1);
    }
}

/* A send to it has been freed, so only MPI_Finalize could report that. */
static void before_finalize(void)
{
    CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL));
    MPI_Request request;
    CHECK_OK(MPI_Issend(NULL, 0, MPI_INT, victim, 0, MPI_COMM_WORLD, &request));
    CHECK_OK(MPI_Request_free(&request));
    lose(victim);
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {
        CASE(never_spoken_to),  CASE(in_a_rendezvous),        CASE(in_short_messages),
        CASE(in_long_messages), CASE(with_wildcards_pending), CASE(with_many_communicators),
        CASE(before_finalize),
    };
    start(MPI_THREAD_SINGLE);
    victim = size - 1;
    return run_case(cases, LENGTH(cases), argv[1]);
}
