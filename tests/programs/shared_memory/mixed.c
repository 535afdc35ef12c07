/* Ranks send to each other, and to themselves, at the same time: messages of mixed lengths, some with gaps at either end
 * and some too long for their receives. All ranks draw the same numbers. */

#include "pattern.h"

enum { ROUNDS = 200, BURST = 6, LONGEST = 600000, OFFSETS = 999 };

/* A stride is 1 or 2. */
struct message {
    int offset, len, send_stride, room, receive_stride;
    unsigned char *received;
    MPI_Request send, receive;
};

static int draw(int below)
{
    static unsigned state = 1;
    state = state * 1103515245 + 12345;
    return (state >> 8) % below;
}

static struct message draw_message(void)
{
    struct message message = {.offset = draw(OFFSETS)};
    message.len = draw(draw(2) ? LONGEST : LONGEST >> draw(15));
    message.room = draw(8) ? message.len : draw(message.len + 1);
    message.send_stride = draw(9) ? 1 : 2;
    message.receive_stride = draw(9) ? 1 : 2;
    message.received = new_bytes(message.room * message.receive_stride);
    return message;
}

static void check_received(struct message *it, int tag, const unsigned char *source)
{
    MPI_Status status;
    CHECK_CLASS(MPI_Wait(&it->receive, &status), it->room < it->len ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_EQ(status.MPI_TAG, tag);
    for (int at = 0; at < it->room; at++)
        CHECK_EQ(it->received[at * it->receive_stride], source[it->offset + at * it->send_stride]);
    CHECK_EQ(it->received[it->room * it->receive_stride], 0);
    free(it->received);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    return_errors();
    MPI_Comm world = MPI_COMM_WORLD;
    int rank = rank_in(world), size = size_of(world);
    unsigned char *source = new_pattern(2 * LONGEST + OFFSETS, 0);
    MPI_Datatype by_stride[] = {MPI_DATATYPE_NULL, MPI_BYTE, MPI_DATATYPE_NULL};
    CHECK_OK(MPI_Type_create_resized(MPI_BYTE, 0, 2, &by_stride[2]));
    CHECK_OK(MPI_Type_commit(&by_stride[2]));
    for (int round = 0; round < ROUNDS; round++) {
        struct message messages[BURST];
        int count = 1 + draw(BURST), distance = draw(5) ? 1 : 0;
        int to = (rank + distance) % size, from = (rank + size - distance) % size;
        for (int tag = 0; tag < count; tag++) {
            struct message *it = &messages[tag];
            *it = draw_message();
            CHECK_OK(MPI_Isend(source + it->offset, it->len, by_stride[it->send_stride], to, tag, world, &it->send));
            CHECK_OK(MPI_Irecv(it->received, it->room, by_stride[it->receive_stride], from, MPI_ANY_TAG, world,
                               &it->receive));
        }
        for (int tag = 0; tag < count; tag++) {
            check_received(&messages[tag], tag, source);
            CHECK_OK(MPI_Wait(&messages[tag].send, MPI_STATUS_IGNORE));
        }
    }
    free(source);
    return MPI_Finalize();
}
