/* A profiler's wrappers see each of the program's calls once, and none of the library's own. */

#include "check.h"

static int ranks, dups, frees, others;

int MPI_Comm_rank(MPI_Comm comm, int *rank)
{
    ranks++;
    return PMPI_Comm_rank(comm, rank);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    dups++;
    return PMPI_Comm_dup(comm, newcomm);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    frees++;
    return PMPI_Comm_free(comm);
}

/* What MPI_Comm_dup and MPI_Finalize could be built from. */
int MPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm)
{
    others++;
    return PMPI_Comm_dup_with_info(comm, info, newcomm);
}

int MPI_Barrier(MPI_Comm comm)
{
    others++;
    return PMPI_Barrier(comm);
}

int main(void)
{
    MPI_Comm freed, kept;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &freed);
    PMPI_Comm_dup(MPI_COMM_WORLD, &kept);
    CHECK_EQ(rank_in(freed), rank_in(kept));
    MPI_Comm_free(&freed);
    MPI_Finalize();
    CHECK(ranks == 2 && dups == 1 && frees == 1 && others == 0);
    return 0;
}
