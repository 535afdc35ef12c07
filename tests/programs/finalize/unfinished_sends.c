/* MPI_Finalize finishes freed and buffered sends that the receiver has yet to ask for, while idle ranks go ahead. */

#include "check.h"
#include <unistd.h>

enum { LARGE = 1 << 19, SMALL = 5000 };

static int large[LARGE], small[SMALL];
static char attached[sizeof large + MPI_BSEND_OVERHEAD];

static void send_and_forget(const int *data, int count, int tag)
{
    MPI_Request request;
    MPI_Isend(data, count, MPI_INT, 1, tag, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
}

static void receive(int *data, int count, int tag, int first)
{
    memset(data, -1, count * sizeof *data);
    MPI_Recv(data, count, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++)
        CHECK_EQ(data[i], first + i);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    int me = rank_in(MPI_COMM_WORLD);
    if (me == 0) {
        for (int i = 0; i < LARGE; i++)
            large[i] = i;
        MPI_Buffer_attach(attached, sizeof attached);
        MPI_Bsend(large, LARGE, MPI_INT, 1, 0, MPI_COMM_WORLD);
        send_and_forget(large, LARGE, 1);
        for (int i = 0; i < SMALL; i++)
            send_and_forget(&large[i], 1, 2);
    } else if (me == 1) {
        usleep(100000);
        for (int i = 0; i < SMALL; i++)
            receive(&small[i], 1, 2, i);
        receive(large, LARGE, 1, 0);
        receive(large, LARGE, 0, 0);
    }
    CHECK_OK(MPI_Finalize());
    memset(large, 0, sizeof large);
    memset(attached, 0, sizeof attached);
    return 0;
}
