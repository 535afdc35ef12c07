/* A message of more than 2 GiB arrives with the right data and counts. Two ranks. */

#include "check.h"

int main(void)
{
    MPI_Init(NULL, NULL);
    const MPI_Count len = ((MPI_Count)1 << 31) + 4099, step = (16 << 20) + 1;
    unsigned char *bytes = calloc(len, 1);
    CHECK(bytes != NULL);
    if (rank_in(MPI_COMM_WORLD) == 0) {
        for (MPI_Count at = len - 1; at >= 0; at -= step)
            bytes[at] = at / step + 1;
        MPI_Send_c(bytes, len, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Status status;
        MPI_Count count;
        int narrow;
        MPI_Recv_c(bytes, len, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count_c(&status, MPI_BYTE, &count);
        MPI_Get_count(&status, MPI_BYTE, &narrow);
        CHECK(count == len && narrow == MPI_UNDEFINED);
        for (MPI_Count at = len - 1; at > 0; at -= step)
            CHECK(bytes[at] == at / step + 1 && bytes[at - 1] == 0);
    }
    return MPI_Finalize();
}
