/* Attributes of communicators: copying, deleting, failing callbacks, and the life of a key. */

#include "check.h"
#include <limits.h>
#include <stdint.h>

static intptr_t deleted[8];
static int deletions, delete_result = MPI_SUCCESS;

static intptr_t value_of(MPI_Comm comm, int key)
{
    void *value;
    int flag;
    CHECK_OK(MPI_Comm_get_attr(comm, key, &value, &flag));
    return flag ? (intptr_t)value : -1;
}

/* Both callbacks call MPI on their communicator, which would deadlock under a lock. */
static int add_state(MPI_Comm comm, int key, void *state, void *in, void *out, int *flag)
{
    CHECK_EQ(value_of(comm, key), in);
    *(intptr_t *)out = (intptr_t)in + (intptr_t)state;
    *flag = 1;
    return MPI_SUCCESS;
}

static int note_deletion(MPI_Comm comm, int key, void *value, void *state)
{
    MPI_Comm_delete_attr(comm, key);
    if (delete_result == MPI_SUCCESS)
        deleted[deletions++] = (intptr_t)value;
    return delete_result;
}

static int fail_on_rank_0(MPI_Comm comm, int key, void *code, void *in, void *out, int *flag)
{
    *flag = 0;
    return rank_in(comm) == 0 ? *(int *)code : MPI_SUCCESS;
}

static void check_copy_and_delete(void)
{
    MPI_Comm comm, copy, part;
    int added, same, dropped;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_keyval(add_state, note_deletion, &added, (void *)100);
    MPI_Keyval_create(MPI_DUP_FN, note_deletion, &same, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &dropped, NULL);
    MPI_Comm_set_attr(comm, added, (void *)9);
    MPI_Attr_put(comm, same, (void *)2);
    MPI_Comm_set_attr(comm, dropped, (void *)3);
    MPI_Comm_set_attr(comm, added, (void *)1);
    CHECK(deletions == 1 && deleted[0] == 9);

    MPI_Comm_dup(comm, &copy);
    MPI_Comm_split(comm, 0, 0, &part);
    CHECK(value_of(copy, added) == 101 && value_of(copy, same) == 2 && value_of(copy, dropped) == -1);
    CHECK_EQ(value_of(part, same), -1);
    CHECK_OK(MPI_Attr_delete(comm, same));
    CHECK(deletions == 2 && value_of(comm, same) == -1);

    /* A freed key serves until its last attribute has gone. */
    int number = added;
    MPI_Comm_free_keyval(&added);
    CHECK_EQ(added, MPI_KEYVAL_INVALID);
    MPI_Comm_free(&copy);
    CHECK(deletions == 4 && deleted[2] == 101 && deleted[3] == 2);
    CHECK_EQ(value_of(comm, number), 1);
    MPI_Comm_free(&comm);
    CHECK_CLASS(MPI_Comm_set_attr(part, number, NULL), MPI_ERR_KEYVAL);
    MPI_Comm_free(&part);
}

static void check_failing_callbacks(void)
{
    MPI_Comm comm, copy;
    int kept, failing, code;
    MPI_Add_error_class(&code);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_deletion, &kept, NULL);
    MPI_Comm_create_keyval(fail_on_rank_0, MPI_COMM_NULL_DELETE_FN, &failing, &code);
    MPI_Comm_set_attr(comm, kept, (void *)5);
    MPI_Comm_set_attr(comm, failing, NULL);

    /* The other ranks are not left waiting, and what was copied is released. */
    deletions = 0;
    CHECK_EQ(MPI_Comm_dup(comm, &copy), rank_in(comm) == 0 ? code : MPI_SUCCESS);
    CHECK(rank_in(comm) != 0 || (copy == MPI_COMM_NULL && deletions == 1));

    delete_result = code;
    CHECK_EQ(MPI_Comm_set_attr(comm, kept, (void *)6), code);
    CHECK_EQ(MPI_Comm_delete_attr(comm, kept), code);
    CHECK_EQ(MPI_Comm_free(&comm), code);
    CHECK_EQ(value_of(comm, kept), 5);
    delete_result = MPI_SUCCESS;
    CHECK_OK(MPI_Comm_free(&comm));
}

static void check_predefined(void)
{
    int key = MPI_TAG_UB;
    CHECK_EQ(*(int *)value_of(MPI_COMM_WORLD, MPI_TAG_UB), INT_MAX);
    CHECK_EQ(*(int *)value_of(MPI_COMM_WORLD, MPI_IO), MPI_ANY_SOURCE);
    CHECK_EQ(*(int *)value_of(MPI_COMM_WORLD, MPI_HOST), MPI_PROC_NULL);
    CHECK_EQ(*(int *)value_of(MPI_COMM_WORLD, MPI_WTIME_IS_GLOBAL), 0);
    CHECK_EQ(*(int *)value_of(MPI_COMM_WORLD, MPI_APPNUM), 0);
    CHECK(*(int *)value_of(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE) >= size_of(MPI_COMM_WORLD));
    CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_delete_attr(MPI_COMM_WORLD, key), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_KEYVAL_INVALID, NULL), MPI_ERR_KEYVAL);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    return_errors();
    check_copy_and_delete();
    check_failing_callbacks();
    check_predefined();
    return MPI_Finalize();
}
