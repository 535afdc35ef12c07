/* No count is lost when threads send at once while another reads and resets. */

#include "../tool.h"
#include <pthread.h>

enum { THREADS = 4, MESSAGES = 3000 };
static int rank, size;

static void *exchange(void *argument)
{
    int tag = (int)(long)argument;
    char out[THREADS] = {0}, in[THREADS];
    for (int i = 0; i < MESSAGES; i++)
        CHECK_OK(MPI_Send(out, tag + 1, MPI_CHAR, (rank + 1) % size, tag, MPI_COMM_WORLD));
    for (int i = 0; i < MESSAGES; i++)
        CHECK_OK(MPI_Recv(in, THREADS, MPI_CHAR, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    return NULL;
}

int main(void)
{
    int provided;
    pthread_t threads[THREADS];
    CHECK_OK(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided));
    start_tools();
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    struct meter count = running_meter("pml_monitoring_messages_count", MPI_T_PVAR_CLASS_SIZE, MPI_COMM_WORLD);
    struct meter bytes = running_meter("pml_monitoring_messages_size", MPI_T_PVAR_CLASS_SIZE, MPI_COMM_WORLD);

    for (long i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, exchange, (void *)i), 0);
    total taken = 0, values[size];
    for (int i = 0; i < MESSAGES; i++) {
        CHECK_OK(MPI_T_pvar_readreset(count.session, count.handle, values));
        taken += values[(rank + 1) % size];
    }
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_join(threads[i], NULL), 0);

    CHECK_EQ(taken + reading(count, (rank + 1) % size), THREADS * MESSAGES);
    CHECK_EQ(reading(bytes, (rank + 1) % size), MESSAGES * THREADS * (THREADS + 1) / 2);
    CHECK_OK(MPI_Finalize());
}
