/* Every rank prints lines of many lengths, some longer than a pipe, each made of its own letter. */

#include "check.h"

int main(void)
{
    static char line[200001];
    MPI_Init(NULL, NULL);
    memset(line, 'a' + rank_in(MPI_COMM_WORLD), sizeof line - 1);
    for (int i = 0; i < 500; i++)
        printf("%.*s\n", i % 100 == 0 ? 200000 : i, line);
    MPI_Finalize();
}
