/* The time that one rank spends on an 8-byte message to itself, send and receive together. No other core is involved,
 * so two runs with different parameters differ by the cost of the code alone. With the argument "threads", a second
 * thread sends, so that every lock is really taken. */

#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { BATCHES = 500, MESSAGES = 5000 };

static void *measure(void *unused)
{
    double best = 1, out = 0, in;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int i = 0; i < MESSAGES; i++) {
            MPI_Request request;
            MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &request);
            MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        double each = (MPI_Wtime() - start) / MESSAGES;
        best = each < best ? each : best;
    }
    printf("%.1f ns a message\n", best * 1e9);
    return unused;
}

int main(int argc, char **argv)
{
    int provided;
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (argc < 2 || strcmp(argv[1], "threads") != 0)
        measure(NULL);
    else if (pthread_create(&thread, NULL, measure, NULL) || pthread_join(thread, NULL))
        return 1;
    return MPI_Finalize();
}
