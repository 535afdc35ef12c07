/* Buffered sends return at once, obey the size of the attached buffer, and are flushed. Two ranks. */

#include "pattern.h"

#define WORLD MPI_COMM_WORLD
enum { LONG = 1 << 20, SPACE = 2 * (LONG + MPI_BSEND_OVERHEAD) };

static void send_all(void)
{
    static char space[SPACE];
    unsigned char *bytes = new_pattern(LONG, 1);
    MPI_Request request;
    void *address;
    int size, flag;
    CHECK_CLASS(MPI_Bsend(bytes, 1, MPI_BYTE, 1, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_OK(MPI_Buffer_attach(space, SPACE));
    CHECK_CLASS(MPI_Buffer_attach(space, SPACE), MPI_ERR_BUFFER);
    CHECK_OK(MPI_Bsend(bytes, LONG, MPI_BYTE, 1, 0, WORLD));
    CHECK_OK(MPI_Bsend_init(bytes, LONG, MPI_BYTE, 1, 1, WORLD, &request));
    CHECK_OK(MPI_Start(&request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    MPI_Request_free(&request);
    memset(bytes, 0, LONG);
    CHECK_CLASS(MPI_Bsend(bytes, LONG, MPI_BYTE, 1, 2, WORLD), MPI_ERR_BUFFER);
    MPI_Buffer_iflush(&request);
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Barrier(WORLD);
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));

    bytes = new_pattern(LONG, 2);
    CHECK_OK(MPI_Bsend(bytes, LONG, MPI_BYTE, 1, 2, WORLD));
    CHECK_OK(MPI_Buffer_detach(&address, &size));
    CHECK(address == space && size == SPACE);

    /* Finalizing sends this one. */
    CHECK_OK(MPI_Buffer_attach(space, SPACE));
    CHECK_OK(MPI_Bsend(bytes, LONG, MPI_BYTE, 1, 3, WORLD));
}

int main(void)
{
    MPI_Init(NULL, NULL);
    return_errors();
    if (rank_in(WORLD) == 0) {
        send_all();
    } else {
        MPI_Barrier(WORLD);
        receive_pattern(LONG, 1, 0, 1, WORLD);
        receive_pattern(LONG, 1, 0, 0, WORLD);
        receive_pattern(LONG, 2, 0, 2, WORLD);
        receive_pattern(LONG, 2, 0, 3, WORLD);
    }
    return MPI_Finalize();
}
