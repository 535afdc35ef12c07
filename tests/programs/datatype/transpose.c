/* A matrix sent by columns arrives transposed, at sizes that cross every protocol, though its type is freed at once. */

#include "check.h"

/* Three floats make a cell, so that a transport's pieces end inside one. */
enum { CELL = 3 };

static MPI_Datatype column_of(int side)
{
    MPI_Datatype strided, column;
    MPI_Type_vector(side, CELL, side * CELL, MPI_FLOAT, &strided);
    MPI_Type_create_resized(strided, 0, CELL * sizeof(float), &column);
    MPI_Type_free(&strided);
    MPI_Type_commit(&column);
    return column;
}

static void pass_on(int side, int send_columns, int receive_columns)
{
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD), total = side * side * CELL;
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    float *out = malloc(total * sizeof *out), *in = calloc(total, sizeof *in);
    for (int i = 0; i < total; i++) out[i] = i + rank;

    MPI_Datatype column = column_of(side);
    MPI_Request requests[2];
    MPI_Isend(out, send_columns ? side : total, send_columns ? column : MPI_FLOAT, next, 0, MPI_COMM_WORLD,
              &requests[0]);
    MPI_Irecv(in, receive_columns ? side : total, receive_columns ? column : MPI_FLOAT, previous, 0, MPI_COMM_WORLD,
              &requests[1]);
    MPI_Type_free(&column);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    for (int i = 0; i < total; i++) {
        int cell = i / CELL, mirrored = (cell % side * side + cell / side) * CELL + i % CELL;
        CHECK_EQ(in[i], (send_columns == receive_columns ? i : mirrored) + previous);
    }
    free(out);
    free(in);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    for (int side = 1; side < 400; side = 2 * side + 1) {
        pass_on(side, 1, 0);
        pass_on(side, 0, 1);
        pass_on(side, 1, 1);
    }
    return MPI_Finalize();
}
