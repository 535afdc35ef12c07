/* An iterative solver that loses ranks and still gets the right answer.
 *
 *     mpiexec --with-ft ulfm -n 6 ./solver 2 0 5
 *
 * The ranks that the arguments name kill themselves, one every 40 sweeps. The ranks solve a tridiagonal system by
 * Jacobi's method. Each updates a share of the rows, and all keep the whole vector, so a death loses no data. Every few
 * sweeps they agree on whether those went well. If not, the survivors go back to the last vector that did, and share
 * out the rows anew. */

#include <mpi-ext.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 1000, SWEEPS_PER_CHECKPOINT = 10, SWEEPS_PER_DEATH = 40 };

typedef struct {
    double at[ROWS];
} Vector;

static double solution(int row)
{
    return row % 7 - 3;
}

static double neighbours(const Vector *x, int row)
{
    return (row > 0 ? x->at[row - 1] : 0) + (row < ROWS - 1 ? x->at[row + 1] : 0);
}

/* The matrix has this on its diagonal, and -1 beside it. */
static const double DIAGONAL = 2.2;

static double distance(const Vector *x, const Vector *y)
{
    double largest = 0;
    for (int row = 0; row < ROWS; row++) {
        double gap = x->at[row] > y->at[row] ? x->at[row] - y->at[row] : y->at[row] - x->at[row];
        largest = gap > largest ? gap : largest;
    }
    return largest;
}

static int sweep(Vector *x, const Vector *b, MPI_Comm comm)
{
    int rank, size;
    Vector share = {{0}};
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    for (int row = ROWS * rank / size; row < ROWS * (rank + 1) / size; row++)
        share.at[row] = (b->at[row] + neighbours(x, row)) / DIAGONAL;
    return MPI_Allreduce(share.at, x->at, ROWS, MPI_DOUBLE, MPI_SUM, comm);
}

int main(int argc, char **argv)
{
    Vector exact, b, checkpoint = {{0}};
    for (int row = 0; row < ROWS; row++)
        exact.at[row] = solution(row);
    for (int row = 0; row < ROWS; row++)
        b.at[row] = DIAGONAL * exact.at[row] - neighbours(&exact, row);

    int rank, size, last_sweep = -1, sweeps = 0;
    MPI_Comm comm;
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* Unlike MPI_Comm_dup, this works even if a rank is dead already. */
    MPIX_Comm_shrink(MPI_COMM_WORLD, &comm);
    for (int at = 1; at < argc; at++)
        if (atoi(argv[at]) == rank)
            last_sweep = at * SWEEPS_PER_DEATH + 3;

    for (double change = 1; change > 1e-12;) {
        Vector x = checkpoint;
        int went_well = 1;
        for (int count = 0; count < SWEEPS_PER_CHECKPOINT && went_well; count++) {
            if (sweeps + count == last_sweep)
                raise(SIGKILL);
            went_well = sweep(&x, &b, comm) == MPI_SUCCESS;
        }
        /* Others may be waiting for this rank in a sweep that it will never enter. */
        if (!went_well)
            MPIX_Comm_revoke(comm);
        MPIX_Comm_agree(comm, &went_well);
        if (went_well) {
            change = distance(&x, &checkpoint);
            checkpoint = x;
            sweeps += SWEEPS_PER_CHECKPOINT;
        } else {
            MPI_Comm broken = comm;
            MPIX_Comm_shrink(broken, &comm);
            MPI_Comm_free(&broken);
        }
    }

    int is_right = distance(&checkpoint, &exact) < 1e-9;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (rank == 0)
        printf("%d ranks got the %s answer in %d sweeps.\n", size, is_right ? "right" : "wrong", sweeps);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return !is_right;
}
