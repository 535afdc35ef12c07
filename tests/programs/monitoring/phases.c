/* pml_monitoring_flush writes the traffic between its start and its stop. One rank, in an empty directory. */

#include "../tool.h"

static void send_to_self(int bytes)
{
    char out[100] = {0}, in[100];
    CHECK_OK(MPI_Sendrecv(out, bytes, MPI_CHAR, 0, 0, in, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    start_tools();
    send_to_self(100);
    struct meter flush = running_meter("pml_monitoring_flush", MPI_T_PVAR_CLASS_GENERIC, MPI_COMM_NULL);
    send_to_self(10);
    CHECK_OK(MPI_T_pvar_write(flush.session, flush.handle, "absent/first"));
    CHECK_EQ(MPI_T_pvar_stop(flush.session, flush.handle), MPI_T_ERR_INVALID);
    CHECK_OK(MPI_T_pvar_write(flush.session, flush.handle, "first"));
    CHECK_OK(MPI_T_pvar_stop(flush.session, flush.handle));

    send_to_self(100);
    CHECK_OK(MPI_T_pvar_start(flush.session, flush.handle));
    send_to_self(1);
    send_to_self(2);
    CHECK_OK(MPI_T_pvar_write(flush.session, flush.handle, "second"));
    CHECK_OK(MPI_T_pvar_stop(flush.session, flush.handle));

    char name[flush.count];
    CHECK_OK(MPI_T_pvar_read(flush.session, flush.handle, name));
    CHECK_STR(name, "second");
    CHECK_OK(MPI_Finalize());
}
