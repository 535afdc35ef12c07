/* Checked work on communicators that lose ranks at random moments, and are repaired each time.
 *
 *     storm SEED THREADS [LOST_FROM COMPLAINTS]
 *
 * The seed chooses the work, the victims and when each dies. A victim prints "doomed RANK", and a survivor a digest of
 * all that it has agreed on. With LOST_FROM, the work goes on until the ranks from that one on are gone, which is the
 * caller's doing. Since those may be cut off from mpiexec, failed checks then go to the file COMPLAINTS. */

#include "pattern.h"
#include <mpi-ext.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

enum { STEPS = 12, MOST_RANKS = 32, MOST_THREADS = 4, LONGEST = 600000, POISON = 0xA5 };
enum moment { NEVER, AT_INIT, AT_STEP, AT_AGREEMENT, AT_RECOVERY, AT_FINALIZE };

struct fate {
    enum moment moment;
    int passes; /* How often the moment goes by first. */
    long delay_ns;
};

struct worker {
    pthread_t thread;
    MPI_Comm comm;
    uint64_t stream, digest;
    int size, rank, members[MOST_RANKS];
    unsigned char *in, *out;
    int recoveries;
};

static uint64_t seed;
static int world_rank, world_size, lost_from = MOST_RANKS;
static atomic_int passes;

static uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t x = (a + 0x9E3779B97F4A7C15) * 0xBF58476D1CE4E5B9 + b;
    x = (x ^ x >> 30) * 0x94D049BB133111EB;
    x = (x ^ x >> 27) * 0xBF58476D1CE4E5B9;
    return x ^ x >> 31;
}

/* One rank is spared, one dies for certain, and each of the others has two chances in five. */
static struct fate fate_of(int rank)
{
    int spared = lost_from < world_size ? 0 : mix(seed, 1) % world_size;
    int first = (spared + 1 + mix(seed, 2) % (world_size - 1)) % world_size;
    uint64_t dice = mix(seed, 100 + rank);
    if (rank == spared || (rank != first && dice % 5 >= 2))
        return (struct fate){NEVER};
    static const enum moment moments[] = {AT_STEP,     AT_STEP,     AT_STEP,     AT_AGREEMENT, AT_AGREEMENT,
                                          AT_RECOVERY, AT_RECOVERY, AT_RECOVERY, AT_FINALIZE,  AT_INIT};
    enum moment moment = moments[mix(dice, 1) % (rank == first ? 5 : LENGTH(moments))];
    int is_frequent = moment == AT_STEP || moment == AT_AGREEMENT;
    long longest_ns = 1000L << mix(dice, 2) % (moment == AT_INIT ? 15 : 10);
    return (struct fate){moment, is_frequent ? mix(dice, 3) % STEPS : 0, 1 + mix(dice, 4) % longest_ns};
}

/* The kernel's timer strikes wherever the rank then is. */
static void meet(enum moment moment)
{
    struct fate fate = fate_of(world_rank);
    if (fate.moment != moment || atomic_fetch_add(&passes, 1) != fate.passes)
        return;
    dprintf(STDOUT_FILENO, "doomed %d\n", world_rank);
    timer_t timer;
    CHECK(!timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer));
    CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = fate.delay_ns}, NULL));
}

static int class_of(int code)
{
    int class;
    CHECK_OK(MPI_Error_class(code, &class));
    return class;
}

/* A death or a revoke is the only excuse. */
#define WORKS(call) works(#call, (call))
static int works(const char *call, int code)
{
    int class = class_of(code);
    if (class != MPIX_ERR_PROC_FAILED && class != MPIX_ERR_PROC_FAILED_PENDING && class != MPIX_ERR_REVOKED)
        check_class(__FILE__, __LINE__, call, code, MPI_SUCCESS);
    return class == MPI_SUCCESS;
}

static int world_ranks_in(MPI_Group group, int *ranks)
{
    MPI_Group world;
    int size, all[MOST_RANKS];
    CHECK_OK(MPI_Group_size(group, &size));
    for (int rank = 0; rank < size; rank++)
        all[rank] = rank;
    CHECK_OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    CHECK_OK(MPI_Group_translate_ranks(group, size, all, world, ranks));
    CHECK_OK(MPI_Group_free(&world));
    CHECK_OK(MPI_Group_free(&group));
    return size;
}

static void adopt(struct worker *w, MPI_Comm comm)
{
    MPI_Group group;
    CHECK_OK(MPI_Comm_group(comm, &group));
    w->comm = comm, w->size = world_ranks_in(group, w->members), w->rank = rank_in(comm);
    CHECK_EQ(w->members[w->rank], world_rank);
    for (int rank = 0; rank < w->size; rank++)
        w->digest = mix(w->digest, w->members[rank]);
    CHECK_THAT(lost_from >= world_size || w->members[0] == 0, "rank %d has gone on without mpiexec's side", world_rank);

    int failed[MOST_RANKS];
    CHECK_OK(MPIX_Comm_get_failed(MPI_COMM_WORLD, &group));
    for (int at = world_ranks_in(group, failed); at--;)
        CHECK_THAT(world_rank >= lost_from || failed[at] >= lost_from || fate_of(failed[at]).moment != NEVER,
                   "rank %d lives, yet has failed", failed[at]);
}

static void fill(unsigned char *bytes, int len, unsigned pattern)
{
    for (int at = 0; at < len; at++)
        bytes[at] = pattern_at(at, pattern);
}

/* Each kind of work returns whether it was done, and checks the result if it was. */

static int reduce(struct worker *w, int len, unsigned tag)
{
    int count = len / sizeof(unsigned), done;
    unsigned *in = (unsigned *)w->in, *out = (unsigned *)w->out, sum = 0;
    for (int at = 0; at < count; at++)
        out[at] = (1u << world_rank) * (at + tag);
    if (tag % 2) {
        MPI_Request request;
        done = WORKS(MPI_Iallreduce(out, in, count, MPI_UNSIGNED, MPI_SUM, w->comm, &request)) &&
               WORKS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    } else {
        done = WORKS(MPI_Allreduce(out, in, count, MPI_UNSIGNED, MPI_SUM, w->comm));
    }
    for (int rank = 0; rank < w->size; rank++)
        sum += 1u << w->members[rank];
    for (int at = 0; done && at < count; at++)
        CHECK_EQ(in[at], sum * (at + tag));
    return done;
}

static int broadcast(struct worker *w, int len, unsigned tag)
{
    int root = tag % w->size;
    if (w->rank == root)
        fill(w->in, len, tag);
    if (!WORKS(MPI_Bcast(w->in, len, MPI_BYTE, root, w->comm)))
        return 0;
    check_pattern(w->in, len, tag);
    return 1;
}

static int transpose(struct worker *w, int len, unsigned tag)
{
    len /= w->size;
    for (int to = 0; to < w->size; to++)
        fill(w->out + to * len, len, tag + w->rank * MOST_RANKS + to);
    if (!WORKS(MPI_Alltoall(w->out, len, MPI_BYTE, w->in, len, MPI_BYTE, w->comm)))
        return 0;
    for (int from = 0; from < w->size; from++)
        check_pattern(w->in + from * len, len, tag + from * MOST_RANKS + w->rank);
    return 1;
}

static int shift(struct worker *w, int len, unsigned tag)
{
    int to = (w->rank + tag) % w->size, from = (w->rank + w->size - tag % w->size) % w->size;
    fill(w->out, len, tag + w->rank);
    if (!WORKS(MPI_Sendrecv(w->out, len, MPI_BYTE, to, tag, w->in, len, MPI_BYTE, from, tag, w->comm, MPI_STATUS_IGNORE)))
        return 0;
    check_pattern(w->in, len, tag + from);
    return 1;
}

static int collect(struct worker *w, int len, unsigned tag)
{
    int root = tag % w->size;
    if (w->rank != root) {
        fill(w->out, len, tag + w->rank);
        return WORKS((tag % 3 ? MPI_Send : MPI_Ssend)(w->out, len, MPI_BYTE, root, tag, w->comm));
    }
    for (unsigned heard = 1u << root, left = w->size - 1; left; left--) {
        MPI_Status status;
        if (!WORKS(MPI_Recv(w->in, len, MPI_BYTE, MPI_ANY_SOURCE, tag, w->comm, &status)))
            return 0;
        CHECK(!(heard >> status.MPI_SOURCE & 1));
        heard |= 1u << status.MPI_SOURCE;
        check_pattern(w->in, len, tag + status.MPI_SOURCE);
    }
    return 1;
}

/* Each rank clears a bit of its own, so the outcome also shows whose word it includes. */
static int all_have(struct worker *w, int succeeded)
{
    int flag = ~(2 << w->rank) & ~(succeeded ? 0 : 1), code;
    if (!succeeded)
        CHECK_OK(MPIX_Comm_revoke(w->comm));
    meet(AT_AGREEMENT);
    if (w->digest % 2) {
        MPI_Request request;
        CHECK_OK(MPIX_Comm_iagree(w->comm, &flag, &request));
        code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        code = MPIX_Comm_agree(w->comm, &flag);
    }
    CHECK(!(flag & 2 << w->rank) && (succeeded || !(flag & 1)));
    if (code == MPI_SUCCESS)
        CHECK_EQ(flag >> 1 & ((1 << w->size) - 1), 0);
    else
        CHECK_CLASS(code, MPIX_ERR_PROC_FAILED);
    w->digest = mix(mix(w->digest, flag), class_of(code));
    return code == MPI_SUCCESS && flag & 1;
}

static int split(struct worker *w, int len, unsigned tag)
{
    MPI_Comm part = MPI_COMM_NULL;
    int is_made = WORKS(tag % 2 ? MPI_Comm_dup(w->comm, &part) : MPI_Comm_split(w->comm, w->rank % 2, 0, &part));
    int done = all_have(w, is_made) && WORKS(MPI_Barrier(part));
    if (is_made && !done)
        CHECK_OK(MPIX_Comm_revoke(part));
    if (is_made)
        CHECK_OK(MPI_Comm_free(&part));
    return done;
}

static void recover(struct worker *w)
{
    MPI_Comm smaller;
    MPI_Request request;
    meet(AT_RECOVERY);
    CHECK_THAT(++w->recoveries < world_size, "more recoveries than deaths");
    if (w->digest % 2) {
        CHECK_OK(MPIX_Comm_ishrink(w->comm, &smaller, &request));
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    } else {
        CHECK_OK(MPIX_Comm_shrink(w->comm, &smaller));
    }
    CHECK_OK(MPI_Comm_free(&w->comm));
    adopt(w, smaller);
}

static void *work(void *worker)
{
    static int (*const kinds[])(struct worker *, int, unsigned) = {reduce, broadcast, transpose, shift, collect, split};
    struct worker *w = worker;
    for (int attempt = 0, left = STEPS; left; attempt++) {
        uint64_t dice = mix(w->stream, attempt);
        int len = mix(dice, 1) % (1 + (LONGEST >> mix(dice, 2) % 4 * 4));
        meet(AT_STEP);
        int succeeded = kinds[dice % LENGTH(kinds)](w, len, attempt % 30000);
        /* The buffers are the program's again, whether the call has failed or not. */
        memset(w->in, POISON, len);
        memset(w->out, POISON, len);
        if (!all_have(w, succeeded))
            recover(w);
        else if (w->members[w->size - 1] < lost_from)
            left--;
        else
            usleep(1000);
        for (int at = 0; at < len; at++)
            CHECK_THAT(w->in[at] == POISON, "byte %d of %d was written after its call had returned", at, len);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct worker workers[MOST_THREADS] = {0};
    int threads = atoi(argv[2]), provided;
    seed = strtoull(argv[1], NULL, 10);
    if (argc > 3) {
        lost_from = atoi(argv[3]);
        CHECK(freopen(argv[4], "a", stderr));
    }
    /* Only Keel's mpiexec, which sets these, lets a job outlive so early a death. */
    if (getenv("KEEL_RANK")) {
        world_rank = atoi(getenv("KEEL_RANK")), world_size = atoi(getenv("KEEL_SIZE"));
        meet(AT_INIT);
    }
    CHECK_OK(MPI_Init_thread(NULL, NULL, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided));
    return_errors();
    world_rank = rank_in(MPI_COMM_WORLD), world_size = size_of(MPI_COMM_WORLD);
    CHECK(threads <= MOST_THREADS && world_size < MOST_RANKS - 1);

    uint64_t digest = 0;
    for (struct worker *w = workers; w < workers + threads; w++) {
        MPI_Comm comm;
        CHECK_OK(MPIX_Comm_shrink(MPI_COMM_WORLD, &comm));
        *w = (struct worker){.stream = mix(seed, w - workers), .in = new_bytes(LONGEST), .out = new_bytes(LONGEST)};
        adopt(w, comm);
    }
    dprintf(STDOUT_FILENO, "started %d %d\n", world_rank, getpid());
    for (struct worker *w = workers + 1; w < workers + threads; w++)
        CHECK(!pthread_create(&w->thread, NULL, work, w));
    work(workers);
    for (struct worker *w = workers; w < workers + threads; w++) {
        CHECK(w == workers || !pthread_join(w->thread, NULL));
        digest = mix(digest, w->digest);
        CHECK_OK(MPI_Comm_free(&w->comm));
    }
    meet(AT_FINALIZE);
    CHECK_OK(MPI_Finalize());
    dprintf(STDOUT_FILENO, "survived %d %016llx\n", world_rank, (unsigned long long)digest);
}
