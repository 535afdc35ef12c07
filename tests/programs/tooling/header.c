/* Valid in every dialect of C and C++. It uses the kinds of constant that compilers are apt to warn about. */

#include <mpi.h>
#include <mpi.h>

#if MPI_VERSION != 5 || MPI_SUBVERSION != 0 || MPI_ABI_VERSION != 1
#error "the versions must be usable in the preprocessor"
#endif

typedef char status_has_eight_ints[sizeof(MPI_Status) == 8 * sizeof(int) ? 1 : -1];

static MPI_Comm world = MPI_COMM_WORLD;

int use(MPI_Request *requests, const int *peers, MPI_Comm *graph, int *key)
{
    switch (MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)) {
    case MPI_ERR_IN_STATUS:
        return MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, MPI_BOTTOM);
    case MPI_SUCCESS:
        return PMPI_Allreduce_c(MPI_IN_PLACE, key, 1, MPI_INT, MPI_SUM, world);
    default:
        return MPI_Dist_graph_create_adjacent(world, 1, peers, MPI_UNWEIGHTED, 0, peers, MPI_WEIGHTS_EMPTY,
                                              MPI_INFO_NULL, 0, graph);
    }
}
