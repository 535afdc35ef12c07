/* Counts what an 8-byte message costs on soft-RoCE, and requires one work request, no allocation and no system call of
 * Keel's own.
 *
 * Two ranks play ping-pong. A child of rank 0 single-steps its MPI_Send and MPI_Recv, and puts each instruction down to
 * the library that it lies in; the C library's go to its caller. Each receive starts after its message has come, so
 * no waiting is counted. The work requests are counted by the kernel's driver. */

#define _GNU_SOURCE
#include "check.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

/* Multiples of every batch in the transport, so that each is paid for in proportion. */
enum { WARM_UP = 64, MESSAGES = 64 };
enum owner { PROGRAM, KEEL, PLUGIN, VERBS, OWNERS, CALLER };
enum call { SEND, RECEIVE, CONTROL, CALLS };

struct tally {
    long instructions[OWNERS], system_calls[OWNERS], allocations;
};

static struct {
    struct tally tallies[CALLS];
    volatile enum call call;
    volatile bool is_attached;
} *shared;

static enum owner owner_of(unsigned long long address)
{
    static unsigned long long last_page;
    static enum owner last;
    Dl_info it;
    if (address >> 12 != last_page) {
        const char *file = dladdr((void *)address, &it) ? it.dli_fname : "libc.so";
        last_page = address >> 12;
        if (strstr(file, "libibverbs.so") || strstr(file, "librxe-rdmav"))
            last = VERBS;
        else if (strstr(file, "btl_verbs.so"))
            last = PLUGIN;
        else if (strstr(file, "libmpi_abi.so"))
            last = KEEL;
        else
            last = strstr(file, ".so") ? CALLER : PROGRAM;
    }
    return last;
}

static bool allocates(unsigned long long address)
{
    void *allocators[] = {malloc, calloc, realloc, posix_memalign, aligned_alloc};
    for (int at = 0; at < LENGTH(allocators); at++)
        if ((void *)address == allocators[at])
            return true;
    return false;
}

static void start_counting(enum call call)
{
    shared->call = call;
    __asm__ volatile("int3");
}

__attribute__((noipa)) static void stop_counting(void) {}

static void count_one_call(pid_t rank, struct tally *tally)
{
    struct user_regs_struct registers;
    int status;
    for (enum owner owner = PROGRAM;;) {
        CHECK(ptrace(PTRACE_GETREGS, rank, NULL, &registers) == 0);
        if ((void *)registers.rip == stop_counting)
            return;
        if (owner_of(registers.rip) != CALLER)
            owner = owner_of(registers.rip);
        tally->instructions[owner]++;
        tally->system_calls[owner] += memcmp((void *)registers.rip, "\x0f\x05", 2) == 0;
        tally->allocations += allocates(registers.rip);
        CHECK(ptrace(PTRACE_SINGLESTEP, rank, NULL, NULL) == 0 && waitpid(rank, &status, 0) == rank);
    }
}

/* Being a fork of the rank, the tracer has the same code at the same addresses. */
static void trace(pid_t rank)
{
    int status;
    CHECK(ptrace(PTRACE_SEIZE, rank, NULL, NULL) == 0);
    shared->is_attached = true;
    while (waitpid(rank, &status, 0) == rank && WIFSTOPPED(status)) {
        enum call call = shared->call;
        count_one_call(rank, &shared->tallies[call]);
        if (call == CONTROL)
            _exit(ptrace(PTRACE_DETACH, rank, NULL, NULL));
        CHECK(ptrace(PTRACE_CONT, rank, NULL, NULL) == 0);
    }
    _exit(1);
}

/* The sends that the device has carried out for both ranks. Sysfs renews the number every 10 ms. */
static long work_requests(void)
{
    long count;
    usleep(200 * 1000);
    FILE *file = fopen("/sys/class/infiniband/rxe0/ports/1/hw_counters/rdma_sends", "r");
    CHECK(file != NULL && fscanf(file, "%ld", &count) == 1 && fclose(file) == 0);
    return count;
}

static sigset_t signals;

static void await_signal(void)
{
    CHECK_EQ(sigwaitinfo(&signals, NULL), SIGUSR1);
}

static void ping(bool counts)
{
    long word = getpid();
    if (counts)
        start_counting(SEND);
    MPI_Send(&word, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD);
    stop_counting();
    if (counts)
        await_signal();
    if (counts)
        start_counting(RECEIVE);
    MPI_Recv(&word, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    stop_counting();
}

static void report(const char *name, const struct tally *tally)
{
    const long *steps = tally->instructions, *calls = tally->system_calls;
    printf("%-9s %12.1f %8.1f %11.1f %12.2f %11.2f %11.2f\n", name, 1.0 * steps[KEEL] / MESSAGES,
           1.0 * steps[PLUGIN] / MESSAGES, 1.0 * steps[VERBS] / MESSAGES,
           1.0 * (calls[KEEL] + calls[PLUGIN]) / MESSAGES, 1.0 * calls[VERBS] / MESSAGES,
           1.0 * tally->allocations / MESSAGES);
    CHECK(steps[KEEL] > 0 && steps[PLUGIN] > 0 && steps[VERBS] > 0);
    CHECK_EQ(calls[KEEL] + calls[PLUGIN], 0);
    CHECK_EQ(tally->allocations, 0);
}

static void measure(void)
{
    for (int serial = 0; serial < WARM_UP; serial++)
        ping(false);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);
    pid_t rank = getpid(), tracer = fork();
    if (tracer == 0)
        trace(rank);
    while (!shared->is_attached)
        CHECK(waitpid(tracer, NULL, WNOHANG) == 0);

    long before = work_requests();
    for (int serial = 0; serial < MESSAGES; serial++)
        ping(true);
    long requests = work_requests() - before;

    /* The tracer must see these, or its zeros would mean nothing. */
    start_counting(CONTROL);
    void *volatile block = malloc(1);
    getppid();
    stop_counting();
    free(block);
    CHECK(waitpid(tracer, NULL, 0) == tracer);
    CHECK(shared->tallies[CONTROL].allocations == 1 && shared->tallies[CONTROL].system_calls[PROGRAM] == 1);

    printf("          ---------- instructions --------- ----- system calls -----\n");
    printf("          libmpi_abi    plug-in  libibverbs         Keel  libibverbs allocations\n");
    report("MPI_Send", &shared->tallies[SEND]);
    report("MPI_Recv", &shared->tallies[RECEIVE]);
    printf("work requests a message: %.2f\n", requests / (2.0 * MESSAGES));
    CHECK_EQ(requests, 2 * MESSAGES);
    MPI_Send(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
}

/* Each message holds rank 0's process id, so that rank 1 can say outside MPI that it has replied. */
static void reply(void)
{
    long pid;
    for (int serial = 0; serial < WARM_UP + MESSAGES; serial++) {
        MPI_Recv(&pid, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&pid, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
        if (serial >= WARM_UP)
            CHECK(kill(pid, SIGUSR1) == 0);
    }
    /* Finalizing posts work requests too, so it waits for the end of the count. */
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(void)
{
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    MPI_Init(NULL, NULL);
    if (rank_in(MPI_COMM_WORLD) == 0)
        measure();
    else
        reply();
    return MPI_Finalize();
}
