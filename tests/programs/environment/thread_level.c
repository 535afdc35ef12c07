/* Prints the thread level that it got, counted from 0. An argument is the level to ask MPI_Init_thread for. */

#include "check.h"
#include <pthread.h>

static const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};

static void *ask_whether_main(void *flag)
{
    CHECK_OK(MPI_Is_thread_main(flag));
    return NULL;
}

int main(int argc, char **argv)
{
    int provided, level, is_main;
    pthread_t other;
    if (argc > 1)
        MPI_Init_thread(&argc, &argv, levels[atoi(argv[1])], &provided);
    else
        MPI_Init(&argc, &argv);
    MPI_Query_thread(&level);
    CHECK(argc == 1 || provided == level);
    for (int i = 0; i < LENGTH(levels); i++)
        if (level == levels[i])
            printf("%d\n", i);

    ask_whether_main(&is_main);
    CHECK_EQ(is_main, 1);
    CHECK_EQ(pthread_create(&other, NULL, ask_whether_main, &is_main), 0);
    pthread_join(other, NULL);
    CHECK_EQ(is_main, 0);
    return MPI_Finalize();
}
