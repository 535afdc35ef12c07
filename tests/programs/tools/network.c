/* A network's own counters appear when it opens, and outlast it. Two ranks, over TCP. */

#include "../tool.h"

int main(void)
{
    int before, after, index;
    start_tools();
    CHECK_OK(MPI_T_category_changed(&before));
    CHECK_EQ(MPI_T_pvar_get_index("btl_tcp_connections", MPI_T_PVAR_CLASS_COUNTER, &index), MPI_T_ERR_INVALID_NAME);
    CHECK_OK(MPI_Init(NULL, NULL));
    CHECK_OK(MPI_T_category_changed(&after));
    CHECK(after > before);

    struct meter connections = running_meter("btl_tcp_connections", MPI_T_PVAR_CLASS_COUNTER, MPI_COMM_NULL);
    int rank = rank_in(MPI_COMM_WORLD);
    if (rank == 0)
        CHECK_OK(MPI_Ssend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD));
    else
        CHECK_OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    if (rank == 0)
        CHECK(reading(connections, 0) > 0);
    CHECK_OK(MPI_Finalize());
    if (rank == 0)
        CHECK(reading(connections, 0) > 0);
    CHECK_OK(MPI_T_finalize());
}
