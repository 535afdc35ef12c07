/* Every rank makes the mistake that the argument names, under a handler that ends the job. */

#include "check.h"

#define IS(mistake) (strcmp(argv[1], mistake) == 0)

int main(int argc, char **argv)
{
    MPI_Group group;
    int value;
    CHECK_EQ(argc, 2);
    if (IS("communicator-before-init"))
        MPI_Comm_rank(MPI_COMM_WORLD, &value);
    if (IS("group-before-init"))
        MPI_Group_size(MPI_GROUP_EMPTY, &value);
    if (IS("level"))
        MPI_Init_thread(NULL, NULL, 7, &value);

    MPI_Init(NULL, NULL);
    if (IS("argument")) {
        printf("said before the error");
        MPI_Comm_size(MPI_COMM_WORLD, NULL);
    }
    if (IS("errors-abort")) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ABORT);
        MPI_Comm_remote_group(MPI_COMM_WORLD, &group);
    }
    if (IS("no-object")) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Group_size(MPI_GROUP_NULL, &value);
    }
    if (IS("own-code")) {
        MPI_Add_error_class(&value);
        MPI_Add_error_string(value, "the mesh is tangled");
        MPI_Comm_call_errhandler(MPI_COMM_WORLD, value);
    }
    if (IS("abort"))
        MPI_Abort(MPI_COMM_WORLD, 42);

    /* These handlers end with MPI_Finalize. */
    return_errors();
    MPI_Finalize();
    if (IS("after-finalize"))
        MPI_Comm_rank(MPI_COMM_WORLD, &value);
    if (IS("finalize-again"))
        MPI_Finalize();
    if (IS("init-again"))
        MPI_Init(NULL, NULL);
    return 0;
}
