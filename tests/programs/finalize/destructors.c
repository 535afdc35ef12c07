/* Destructors on MPI_COMM_SELF run first, newest first, with all of MPI usable. Those on the world follow. */

#include "check.h"

static char order[8];
static int refuse = 1;
static MPI_Comm library;

static int use_mpi(MPI_Comm comm, int key, void *letter, void *state)
{
    MPI_Comm copy;
    int finalized, one = 1, sum;
    if (*(char *)letter == 'b' && refuse-- > 0)
        return MPI_ERR_IO;
    strcat(order, letter);
    MPI_Finalized(&finalized);
    CHECK(!finalized);
    CHECK_CLASS(MPI_Finalize(), MPI_ERR_OTHER);
    CHECK_OK(MPI_Comm_dup(library, &copy));
    CHECK_OK(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, copy));
    CHECK_EQ(sum, size_of(MPI_COMM_WORLD));
    return MPI_Comm_free(&copy);
}

static void attach(MPI_Comm comm, char *letter)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_mpi, &key, NULL);
    MPI_Comm_set_attr(comm, key, letter);
    MPI_Comm_free_keyval(&key);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    return_errors();
    MPI_Comm_dup(MPI_COMM_WORLD, &library);
    attach(MPI_COMM_SELF, "a");
    attach(MPI_COMM_SELF, "b");
    attach(MPI_COMM_SELF, "c");
    attach(MPI_COMM_WORLD, "w");
    /* A destructor that fails leaves MPI running. */
    CHECK_CLASS(MPI_Finalize(), MPI_ERR_IO);
    CHECK_STR(order, "c");
    CHECK_OK(MPI_Finalize());
    CHECK_STR(order, "cbaw");
    return 0;
}
