/* Packed data is interchangeable with typed messages, partial messages are counted, and external32 is as specified. */

#include "check.h"
#include <stddef.h>

struct record {
    char tag;
    long number;
    long double weight;
};

static MPI_Datatype record_type(MPI_Aint base)
{
    MPI_Aint at[] = {MPI_Aint_add(base, offsetof(struct record, tag)),
                     MPI_Aint_add(base, offsetof(struct record, number)),
                     MPI_Aint_add(base, offsetof(struct record, weight))};
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, at, (MPI_Datatype[]){MPI_CHAR, MPI_LONG, MPI_LONG_DOUBLE}, &type);
    MPI_Type_commit(&type);
    return type;
}

static int same(struct record a, struct record b)
{
    return a.tag == b.tag && a.number == b.number && a.weight == b.weight;
}

static const struct record records[2] = {{'a', -2, 1.5L}, {'b', 7, 1.0L / 3}};

static void check_native(MPI_Datatype type)
{
    MPI_Aint first, second;
    MPI_Get_address(&records[0], &first);
    MPI_Get_address(&records[1], &second);
    CHECK_EQ(MPI_Aint_diff(second, first), sizeof(struct record));
    MPI_Datatype absolute = record_type(second);

    char packed[100];
    int position = 0, size;
    MPI_Pack(records, 1, type, packed, sizeof packed, &position, MPI_COMM_SELF);
    MPI_Pack(MPI_BOTTOM, 1, absolute, packed, sizeof packed, &position, MPI_COMM_SELF);
    MPI_Pack_size(2, type, MPI_COMM_SELF, &size);
    CHECK_EQ(position, size);
    MPI_Type_free(&absolute);

    struct record got[2] = {{0}};
    MPI_Sendrecv(packed, size, MPI_PACKED, 0, 0, got, 2, type, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    CHECK(same(got[0], records[0]) && same(got[1], records[1]));
    MPI_Count middle = size / 2;
    MPI_Unpack_c(packed, size, &middle, got, 1, type, MPI_COMM_SELF);
    CHECK(middle == size && same(got[0], records[1]));
}

static void check_external(MPI_Datatype type)
{
    static const unsigned char first[21] = {'a', 0xff, 0xff, 0xff, 0xfe, 0x3f, 0xff, 0x80};
    unsigned char packed[42];
    MPI_Aint position = 0, size;
    MPI_Pack_external_size("external32", 2, type, &size);
    MPI_Pack_external("external32", records, 2, type, packed, sizeof packed, &position);
    CHECK(size == sizeof packed && position == size && memcmp(packed, first, sizeof first) == 0);

    struct record got[2] = {{0}};
    MPI_Count read = 0;
    MPI_Unpack_external_c("external32", packed, size, &read, got, 2, type);
    CHECK(read == size && same(got[0], records[0]) && same(got[1], records[1]));
}

static void check_counts(const MPI_Status *status, MPI_Datatype type, int expected_count, int expected_elements)
{
    int count, elements;
    MPI_Get_count(status, type, &count);
    MPI_Get_elements(status, type, &elements);
    CHECK_EQ(count, expected_count);
    CHECK_EQ(elements, expected_elements);
}

static void check_partial_messages(MPI_Datatype type)
{
    MPI_Datatype empty;
    MPI_Status status;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Status_set_elements(&status, type, 6);
    check_counts(&status, type, 2, 6);
    MPI_Status_set_elements(&status, type, 5);
    check_counts(&status, type, MPI_UNDEFINED, 5);
    check_counts(&status, MPI_BYTE, 34, 34);
    check_counts(&status, MPI_INT, MPI_UNDEFINED, MPI_UNDEFINED);
    check_counts(&status, empty, MPI_UNDEFINED, MPI_UNDEFINED);
    MPI_Status_set_elements(&status, empty, 0);
    check_counts(&status, empty, 0, 0);
    MPI_Type_free(&empty);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Datatype type = record_type(0);
    check_native(type);
    check_external(type);
    check_partial_messages(type);
    MPI_Type_free(&type);
    return MPI_Finalize();
}
