/* Each rank calls its own listener with noise or with silence, between messages to a new peer. Its sockets are
 * close-on-exec, and the listener of a job on one host is on loopback. */

#include "pattern.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <unistd.h>

enum { FIRST_OWN = 3, DESCRIPTORS = 256, CALLS = 40, LEN = 100000 };

static struct sockaddr_in find_listener(void)
{
    struct sockaddr_in found = {0};
    for (int fd = FIRST_OWN; fd < DESCRIPTORS; fd++) {
        struct sockaddr_in address;
        int is_listening;
        socklen_t size = sizeof address, flag_size = sizeof is_listening;
        if (getsockname(fd, (struct sockaddr *)&address, &size) != 0 || address.sin_family != AF_INET)
            continue;
        CHECK(fcntl(fd, F_GETFD) & FD_CLOEXEC);
        CHECK_EQ(getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &flag_size), 0);
        if (is_listening)
            found = address;
    }
    CHECK_EQ(ntohl(found.sin_addr.s_addr), INADDR_LOOPBACK);
    return found;
}

int main(void)
{
    MPI_Init(NULL, NULL);
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    void *noise = new_pattern(LEN, 9), *message = new_pattern(LEN, 1);
    for (int step = 1; step < size; step++) {
        struct sockaddr_in listener = find_listener();
        for (int call = 0; call < CALLS; call++) {
            int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
            CHECK_EQ(connect(fd, (struct sockaddr *)&listener, sizeof listener), 0);
            send(fd, noise, call % 4 * call * call, MSG_NOSIGNAL);
            if (call % 7 == 0)
                close(fd);
        }
        MPI_Request request;
        MPI_Isend(message, LEN, MPI_BYTE, (rank + step) % size, 0, MPI_COMM_WORLD, &request);
        receive_pattern(LEN, 1, (rank + size - step) % size, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
