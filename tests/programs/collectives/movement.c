/* Broadcast, gather, scatter, allgather and alltoall deliver the right words and write nothing else. Every buffer has a
 * layout of its own, and arguments that are not significant are invalid. */

#include "trials.h"

/* Stands for a rank in a block that is the same for all. */
#define ALL 99

typedef enum { EQUAL, VARYING, TYPED } Kind;
typedef enum { OUTGOING, INCOMING } Way;

/* The words that one rank sends to another. */
typedef struct {
    int group, from, to;
} Block;

/* One side of a call: some blocks in an area, and the arguments that describe them. */
typedef struct {
    Area area;
    int blocks, start[MAX_RANKS];
    Block block[MAX_RANKS];
    void *address, *counts, *displacements;
    int count;
    MPI_Datatype type, *types, type_list[MAX_RANKS];
    Numbers count_list, displacement_list;
} Side;

static Kind kind;

static int length_of(Block block)
{
    /* The groups of an inter-communicator may send different amounts. In place, two ranks swap equal amounts. */
    int length = trial.length + 2 * block.group;
    if (block.from == ALL && block.to == ALL)
        return length * size_of(MPI_COMM_WORLD);
    return kind == EQUAL ? length : length * (int)(mix(trial.number, block.from + block.to) % 3);
}

static unsigned content(Block block, int index)
{
    return mix(trial.number, block.group << 16 | block.from << 8 | block.to) + index;
}

static void leave_out(Side *side)
{
    *side = (Side){.count = -1, .type = MPI_DATATYPE_NULL};
}

/* Lays out the side's blocks. Varying ones lie in reverse order, with gaps. */
static void lay_out(Side *side, Way way)
{
    int words = 0, scattered = kind != EQUAL && side->blocks > 1;
    for (int i = 0; i < side->blocks; i++) {
        int index = scattered ? side->blocks - 1 - i : i;
        side->start[index] = words;
        words += length_of(side->block[index]) + 2 * scattered;
    }
    Area area = side->area = area_of(mix(trial.number, 2 * trial.rank + way) % SHAPES, words);
    for (int i = 0; i < side->blocks; i++) {
        int count = length_of(side->block[i]) / area.item_words, items = side->start[i] / area.item_words;
        side->count = count;
        set_number(&side->count_list, i, count);
        set_number(&side->displacement_list, i, kind == TYPED ? items * area.stride * (int)sizeof(unsigned) : items);
        side->type_list[i] = count > 0 ? area.type : MPI_DATATYPE_NULL;
    }
    side->address = area.address;
    side->type = area.type;
    side->types = side->type_list;
    side->counts = &side->count_list;
    side->displacements = &side->displacement_list;
}

static void fill(Side *side, int index, Block block)
{
    for (int i = 0, length = length_of(block); i < length; i++)
        *word(&side->area, side->start[index] + i) = content(block, i);
}

static void prepare(Side *side, Way way)
{
    lay_out(side, way);
    for (int i = 0; i < side->blocks && way == OUTGOING; i++)
        fill(side, i, side->block[i]);
}

static void one_block(Side *side, Way way, Block block)
{
    *side = (Side){.blocks = 1, .block = {block}};
    prepare(side, way);
}

/* A block for each peer, whose other end is `near`. */
static void all_blocks(Side *side, Way way, int near)
{
    *side = (Side){.blocks = trial.peers};
    for (int peer = 0; peer < trial.peers; peer++)
        side->block[peer] = way == OUTGOING ? (Block){trial.group, near, peer} : (Block){trial.peer_group, peer, near};
    prepare(side, way);
}

static void verify(Side *side)
{
    for (int index = 0; index < side->blocks; index++)
        for (int i = 0, length = length_of(side->block[index]); i < length; i++)
            take(&side->area, side->start[index] + i, content(side->block[index], i));
    if (side->blocks > 0)
        release(&side->area);
}

static Side in, out;

static void broadcast(void)
{
    Block block = {trial.is_root ? trial.group : trial.peer_group, ALL, ALL};
    if (trial.is_root || trial.is_member)
        one_block(&in, trial.is_root ? OUTGOING : INCOMING, block);
    CALL(Bcast, Ibcast, in.address, in.count, in.type, trial.root);
}

static void gather(int to_all)
{
    Block own = {trial.group, trial.rank, ALL};
    if (to_all || trial.is_root)
        all_blocks(&in, INCOMING, ALL);
    if (trial.in_place && (to_all || trial.is_root)) {
        fill(&in, trial.rank, own);
        out.address = MPI_IN_PLACE;
    } else if (to_all || trial.is_member) {
        one_block(&out, OUTGOING, own);
    }
    if (to_all && kind == EQUAL)
        CALL(Allgather, Iallgather, out.address, out.count, out.type, in.address, in.count, in.type);
    else if (to_all)
        CALL(Allgatherv, Iallgatherv, out.address, out.count, out.type, in.address, in.counts, in.displacements,
             in.type);
    else if (kind == EQUAL)
        CALL(Gather, Igather, out.address, out.count, out.type, in.address, in.count, in.type, trial.root);
    else
        CALL(Gatherv, Igatherv, out.address, out.count, out.type, in.address, in.counts, in.displacements, in.type,
             trial.root);
}

static void gather_to_root(void)
{
    gather(0);
}

static void gather_to_all(void)
{
    gather(1);
}

static void scatter(void)
{
    if (trial.is_root)
        all_blocks(&out, OUTGOING, ALL);
    if (trial.in_place && trial.is_root)
        in.address = MPI_IN_PLACE;
    else if (trial.is_member)
        one_block(&in, INCOMING, (Block){trial.peer_group, ALL, trial.rank});
    if (kind == EQUAL)
        CALL(Scatter, Iscatter, out.address, out.count, out.type, in.address, in.count, in.type, trial.root);
    else
        CALL(Scatterv, Iscatterv, out.address, out.counts, out.displacements, out.type, in.address, in.count, in.type,
             trial.root);
}

static void alltoall(void)
{
    all_blocks(&in, INCOMING, trial.rank);
    if (trial.in_place) {
        for (int peer = 0; peer < trial.peers; peer++)
            fill(&in, peer, (Block){trial.group, trial.rank, peer});
        out.address = MPI_IN_PLACE;
    } else {
        all_blocks(&out, OUTGOING, trial.rank);
    }
    if (kind == EQUAL)
        CALL(Alltoall, Ialltoall, out.address, out.count, out.type, in.address, in.count, in.type);
    else if (kind == VARYING)
        CALL(Alltoallv, Ialltoallv, out.address, out.counts, out.displacements, out.type, in.address, in.counts,
             in.displacements, in.type);
    else
        CALL(Alltoallw, Ialltoallw, out.address, out.counts, out.displacements, out.types, in.address, in.counts,
             in.displacements, in.types);
}

static void move_in_every_way(void)
{
    static const struct {
        void (*call)(void);
        Kind last;
    } collectives[] = {
        {broadcast, EQUAL}, {gather_to_root, VARYING}, {gather_to_all, VARYING}, {scatter, VARYING}, {alltoall, TYPED},
    };
    for (int i = 0; i < LENGTH(collectives); i++) {
        for (kind = EQUAL; kind <= collectives[i].last; kind++) {
            leave_out(&in);
            leave_out(&out);
            collectives[i].call();
            verify(&in);
            verify(&out);
        }
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    run_trials(move_in_every_way);
    return MPI_Finalize();
}
