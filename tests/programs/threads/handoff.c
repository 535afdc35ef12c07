/* One thread waits on what another then completes: by a send to itself, by a cancel, and as a generalized request. */

#include "pattern.h"

#include <pthread.h>
#include <unistd.h>

enum { LEN = 400000 };

struct waiter { MPI_Request request; MPI_Status status; };

static void *wait_for(void *argument)
{
    struct waiter *waiter = argument;
    CHECK_OK(MPI_Wait(&waiter->request, &waiter->status));
    return NULL;
}

static int query(void *state, MPI_Status *status) { return MPI_Status_set_tag(status, 9); }
static int release(void *state) { return MPI_SUCCESS; }
static int cancel(void *state, int complete) { return MPI_SUCCESS; }

int main(void)
{
    int provided, cancelled;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    unsigned char *in = new_bytes(LEN);
    for (int round = 0; round < 60; round++) {
        struct waiter waiter;
        pthread_t thread;
        if (round % 3 == 2)
            MPI_Grequest_start(query, release, cancel, NULL, &waiter.request);
        else
            MPI_Irecv(in, LEN, MPI_BYTE, 0, 9, MPI_COMM_SELF, &waiter.request);
        MPI_Request request = waiter.request;
        pthread_create(&thread, NULL, wait_for, &waiter);
        usleep(round * 100);
        if (round % 3 == 0)
            send_pattern(LEN, round, 0, 9, MPI_COMM_SELF);
        else if (round % 3 == 1)
            MPI_Cancel(&request);
        else
            MPI_Grequest_complete(request);
        pthread_join(thread, NULL);
        MPI_Test_cancelled(&waiter.status, &cancelled);
        CHECK_EQ(cancelled, round % 3 == 1);
        CHECK(cancelled || waiter.status.MPI_TAG == 9);
        check_pattern(in, LEN, round - round % 3);
    }
    return MPI_Finalize();
}
