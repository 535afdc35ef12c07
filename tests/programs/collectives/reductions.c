/* Every reduction gives what a loop over the ranks in order gives, and writes nothing else. */

#include "trials.h"

typedef enum { REDUCE, ALLREDUCE, BY_BLOCKS, BY_COUNTS, SCAN, EXSCAN } Collective;
typedef enum { PREDEFINED, COMMUTATIVE, ORDERED } Operation;

static MPI_Op ops[3];
static Operation operation;

/* A pair stands for the map x -> ax + b. Composing such maps is associative, and does not commute. */
static void combine(const unsigned *left, unsigned *right)
{
    right[1] = left[1] + (operation == ORDERED ? left[0] : 1) * right[1];
    right[0] = operation == ORDERED ? left[0] * right[0] : left[0] + right[0];
}

static void combine_items(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(*type, &lower, &extent);
    for (int i = 0; i < *count; i++)
        combine((unsigned *)((MPI_Aint)in + lower + i * extent), (unsigned *)((MPI_Aint)inout + lower + i * extent));
}

static unsigned input(int group, int rank, int index)
{
    return mix(trial.number << 8 | group << 7 | rank, index) | 1;
}

/* Takes some words of the reduction over the first `ranks` peers, from `first` on. */
static void take_result(const Area *area, int first, int words, int ranks)
{
    for (int i = 0; i < words; i += 2) {
        unsigned result[2];
        for (int rank = ranks - 1; rank >= 0; rank--) {
            unsigned pair[] = {input(trial.peer_group, rank, first + i), input(trial.peer_group, rank, first + i + 1)};
            if (rank == ranks - 1)
                memcpy(result, pair, sizeof pair);
            else
                combine(pair, result);
        }
        take(area, i, result[0]);
        take(area, i + 1, result[1]);
    }
}

/* Where a rank's share starts. Of varying shares, every other one is empty. */
static int share_start(Collective collective, int words, int rank)
{
    int even = collective == BY_COUNTS && rank < trial.size ? rank & ~1 : rank;
    return words / trial.size * even;
}

static void reduce(Collective collective)
{
    int rank = trial.rank, scatters = collective == BY_BLOCKS || collective == BY_COUNTS;
    /* Shares of 4200 words are past the default thresholds. Only a scatter needs a length that the groups divide. */
    int words = trial.length < 4200 ? trial.length : 4200;
    if (scatters || trial.length > 16)
        words *= trial.size * (trial.inter ? trial.peers : 1);
    if (!scatters && trial.length > 16)
        words += 2;
    int gives = collective != REDUCE || trial.is_member;
    int gets = collective == REDUCE ? trial.is_root : collective != EXSCAN || rank > 0;
    int in_place = trial.in_place && (collective != REDUCE || trial.is_root);
    int first = scatters ? share_start(collective, words, rank) : 0;
    int result_words = !gets ? 0 : scatters ? share_start(collective, words, rank + 1) - first : words;

    /* A datatype of absolute addresses can describe only one buffer. */
    Shape shape = operation == PREDEFINED ? PLAIN : PAIRS_BELOW_ORIGIN + mix(trial.number, rank) % (2 + in_place);
    Area in = area_of(shape, words), out = area_of(shape, result_words);
    for (int i = 0; i < words; i++)
        *word(&in, i) = input(trial.group, rank, i);
    void *send = in_place ? MPI_IN_PLACE : gives ? in.address : NULL;
    void *receive = in_place ? in.address : result_words > 0 ? out.address : NULL;
    int count = words / in.item_words;
    Numbers counts;
    for (int i = 0; i < trial.size; i++) {
        int share = share_start(collective, words, i + 1) - share_start(collective, words, i);
        set_number(&counts, i, share / in.item_words);
    }

    MPI_Op op = ops[operation];
    if (collective == REDUCE)
        CALL(Reduce, Ireduce, send, receive, count, in.type, op, trial.root);
    else if (collective == ALLREDUCE)
        CALL(Allreduce, Iallreduce, send, receive, count, in.type, op);
    else if (collective == BY_BLOCKS)
        CALL(Reduce_scatter_block, Ireduce_scatter_block, send, receive, count / trial.size, in.type, op);
    else if (collective == BY_COUNTS)
        CALL(Reduce_scatter, Ireduce_scatter, send, receive, (void *)&counts, in.type, op);
    else if (collective == SCAN)
        CALL(Scan, Iscan, send, receive, count, in.type, op);
    else
        CALL(Exscan, Iexscan, send, receive, count, in.type, op);

    int ranks = collective == SCAN ? rank + 1 : collective == EXSCAN ? rank : trial.peers;
    take_result(in_place ? &in : &out, first, result_words, ranks);
    for (int i = in_place ? result_words : 0; i < words; i++)
        take(&in, i, input(trial.group, rank, i));
    release(&in);
    release(&out);
}

static void reduce_in_every_way(void)
{
    for (operation = PREDEFINED; operation <= ORDERED; operation++)
        for (Collective collective = REDUCE; collective <= (trial.inter ? BY_COUNTS : EXSCAN); collective++)
            reduce(collective);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    ops[PREDEFINED] = MPI_SUM;
    MPI_Op_create(combine_items, 1, &ops[COMMUTATIVE]);
    MPI_Op_create(combine_items, 0, &ops[ORDERED]);
    run_trials(reduce_in_every_way);
    return MPI_Finalize();
}
