/* Prints its pid, and then every signal that it gets, so that only SIGKILL ends it. With an argument it ends itself
   after the first signal but SIGUSR1 and SIGUSR2. */

#include "check.h"
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigemptyset(&signals);
    for (int i = 0; i < LENGTH(numbers); i++)
        sigaddset(&signals, numbers[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    MPI_Init(NULL, NULL);
    printf("pid %d\n", getpid());
    for (int number; sigwait(&signals, &number) == 0;) {
        printf("got %d\n", number);
        if (argc > 1 && number != SIGUSR1 && number != SIGUSR2)
            break;
    }
    MPI_Finalize();
}
