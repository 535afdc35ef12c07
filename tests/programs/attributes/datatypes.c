/* Attributes of derived and predefined datatypes. */

#include "check.h"

static int deletions;
static MPI_Datatype last_owner;

static int note_deletion(MPI_Datatype owner, int key, void *value, void *state)
{
    CHECK_EQ(value, &deletions);
    deletions++;
    last_owner = owner;
    return MPI_SUCCESS;
}

static void *value_of(MPI_Datatype type, int key)
{
    void *value;
    int flag;
    CHECK_OK(MPI_Type_get_attr(type, key, &value, &flag));
    return flag ? value : NULL;
}

int main(void)
{
    MPI_Datatype copy, pair, freed;
    int key, comm_key;
    MPI_Init(NULL, NULL);
    return_errors();
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, note_deletion, &key, NULL);
    CHECK_OK(MPI_Type_set_attr(MPI_INT, key, &deletions));
    MPI_Type_dup(MPI_INT, &copy);
    MPI_Type_contiguous(2, copy, &pair);
    CHECK(value_of(copy, key) == &deletions && !value_of(pair, key) && !value_of(MPI_FLOAT, key));

    freed = copy;
    MPI_Type_free(&copy);
    CHECK(deletions == 1 && last_owner == freed);
    CHECK_OK(MPI_Type_delete_attr(MPI_INT, key));
    CHECK(deletions == 2 && last_owner == MPI_INT && !value_of(MPI_INT, key));

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &comm_key, NULL);
    CHECK_CLASS(MPI_Type_set_attr(pair, comm_key, NULL), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Type_set_attr(freed, key, NULL), MPI_ERR_TYPE);
    CHECK_OK(MPI_Type_free_keyval(&key));
    return MPI_Finalize();
}
