/* Which receive gets which message: wildcards, deep queues, communicators, probes and MPI_PROC_NULL. Two ranks. */

#include "pattern.h"

#include <limits.h>

#define WORLD MPI_COMM_WORLD
static int rank;

static void the_oldest_receive_wins(void)
{
    const int sources[] = {0, MPI_ANY_SOURCE, 0, MPI_ANY_SOURCE, 0};
    const int tags[] = {9, MPI_ANY_TAG, INT_MAX, INT_MAX, MPI_ANY_TAG};
    int got[5];
    MPI_Request requests[5];
    for (int i = 0; rank == 1 && i < 5; i++)
        MPI_Irecv(&got[i], 1, MPI_INT, sources[i], tags[i], WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; rank == 0 && i < 5; i++)
        MPI_Send(&i, 1, MPI_INT, 1, i < 4 ? INT_MAX : 9, WORLD);
    if (rank == 1) {
        MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
        CHECK(got[1] == 0 && got[2] == 1 && got[3] == 2 && got[4] == 3 && got[0] == 4);
    }
}

/* A scan of the queue for each message would take 10^10 steps. */
static void deep_queues(int receives_first)
{
    enum { DEPTH = 150000 };
    static int values[DEPTH];
    static MPI_Request requests[DEPTH];
    if (rank != receives_first)
        MPI_Barrier(WORLD);
    for (int i = 0; i < DEPTH; i++) {
        int tag = rank == 0 ? i : DEPTH - 1 - i;
        values[tag] = rank == 0 ? tag : -1;
        if (rank == 0)
            MPI_Isend(&values[tag], 1, MPI_INT, 1, tag, WORLD, &requests[i]);
        else
            MPI_Irecv(&values[tag], 1, MPI_INT, i % 2 ? 0 : MPI_ANY_SOURCE, tag, WORLD, &requests[i]);
    }
    if (rank == receives_first)
        MPI_Barrier(WORLD);
    MPI_Waitall(DEPTH, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < DEPTH; tag++)
        CHECK_EQ(values[tag], tag);
}

static void a_freed_communicator_finishes_its_receives_and_passes_nothing_on(void)
{
    MPI_Comm first, second;
    MPI_Request request;
    int value = 0, flag;
    MPI_Comm_dup(WORLD, &first);
    if (rank == 1) {
        MPI_Irecv(&value, 1, MPI_INT, 0, 1, first, &request);
        MPI_Comm_free(&first);
    }
    MPI_Comm_dup(WORLD, &second);
    if (rank == 0) {
        MPI_Send(&(int){17}, 1, MPI_INT, 1, 1, first);
        MPI_Send(&(int){18}, 1, MPI_INT, 1, 1, first);
        MPI_Comm_free(&first);
    } else {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(value, 17);
    }
    MPI_Comm_free(&second);
    MPI_Comm_dup(WORLD, &first);
    MPI_Comm_dup(WORLD, &second);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, first, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, second, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Comm_free(&first), MPI_Comm_free(&second);
}

static void a_matched_probe_hides_its_message(int len)
{
    unsigned char *bytes = rank == 0 ? new_pattern(len, 1) : new_bytes(len);
    MPI_Request request;
    if (rank == 0) {
        MPI_Isend(bytes, len, MPI_BYTE, 1, 3, WORLD, &request);
        send_pattern(len, 2, 1, 3, WORLD);
    } else {
        MPI_Message message;
        MPI_Status status;
        for (int flag = 0; !flag;)
            MPI_Improbe(0, MPI_ANY_TAG, WORLD, &flag, &message, &status);
        CHECK(status.MPI_TAG == 3 && bytes_in(&status) == len);
        receive_pattern(len, 2, 0, 3, WORLD);
        MPI_Imrecv(bytes, len, MPI_BYTE, &message, &request);
        CHECK(message == MPI_MESSAGE_NULL);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_pattern(bytes, len, 1);
    free(bytes);
}

static void check_from_nobody(MPI_Status *status)
{
    CHECK(status->MPI_SOURCE == MPI_PROC_NULL && status->MPI_TAG == MPI_ANY_TAG && bytes_in(status) == 0);
    memset(status, 0x55, sizeof *status);
}

static void nobody(void)
{
    MPI_Status status;
    MPI_Message message;
    MPI_Request request;
    int value;
    MPI_Ssend(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    check_from_nobody(&status);
    MPI_Probe(MPI_PROC_NULL, 0, WORLD, &status);
    check_from_nobody(&status);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    check_from_nobody(&status);
    MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
    check_from_nobody(&status);
    MPI_Isendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, &value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Wait(&request, &status);
    check_from_nobody(&status);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD);
    the_oldest_receive_wins();
    deep_queues(1);
    deep_queues(0);
    a_freed_communicator_finishes_its_receives_and_passes_nothing_on();
    for (int len = 1; len < 1 << 22; len *= 20)
        a_matched_probe_hides_its_message(len);
    nobody();
    return MPI_Finalize();
}
