/* The phases of the life cycle, and what a program may ask in each. */

#include "check.h"
#include <stdint.h>
#include <sys/utsname.h>
#include <unistd.h>

static void check_phase(int initialized, int finalized)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int flag, major, minor, length;
    CHECK_OK(MPI_Initialized(&flag));
    CHECK_EQ(flag, initialized);
    CHECK_OK(MPI_Finalized(&flag));
    CHECK_EQ(flag, finalized);
    CHECK_OK(MPI_Get_version(&major, &minor));
    CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
    CHECK_OK(MPI_Abi_get_version(&major, &minor));
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
    CHECK_OK(MPI_Get_library_version(text, &length));
    CHECK(strncmp(text, "Keel ", 5) == 0 && length == (int)strlen(text));
}

static void check_host_and_clock(void)
{
    char name[MPI_MAX_PROCESSOR_NAME];
    struct utsname host;
    int length;
    uname(&host);
    CHECK_OK(MPI_Get_processor_name(name, &length));
    CHECK_STR(name, host.nodename);
    CHECK_EQ(length, strlen(name));

    double before = MPI_Wtime();
    usleep(2000);
    CHECK(PMPI_Wtime() - before >= 0.0019);
    CHECK(MPI_Wtick() > 0 && MPI_Wtick() <= 0.01);
}

static void check_memory(void)
{
    MPI_Info info;
    char *aligned, *empty, *refused;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", " 65536 ");
    CHECK_OK(MPI_Alloc_mem(100, info, &aligned));
    CHECK_EQ((uintptr_t)aligned % 65536, 0);
    memset(aligned, 1, 100);
    CHECK_OK(MPI_Alloc_mem(0, MPI_INFO_NULL, &empty));
    CHECK_CLASS(MPI_Free_mem(aligned + 1), MPI_ERR_BASE);
    CHECK_OK(MPI_Free_mem(aligned));
    CHECK_CLASS(MPI_Free_mem(aligned), MPI_ERR_BASE);
    CHECK_OK(MPI_Free_mem(empty));

    CHECK_CLASS(MPI_Alloc_mem(-1, MPI_INFO_NULL, &refused), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Alloc_mem(INTPTR_MAX, MPI_INFO_NULL, &refused), MPI_ERR_NO_MEM);
    CHECK_CLASS(MPI_Alloc_mem(INTPTR_MAX / 2, MPI_INFO_NULL, &refused), MPI_ERR_NO_MEM);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "100");
    CHECK_CLASS(MPI_Alloc_mem(1, info, &refused), MPI_ERR_ARG);
    MPI_Info_free(&info);
}

int main(void)
{
    check_phase(0, 0);
    MPI_Init(NULL, NULL);
    return_errors();
    CHECK_CLASS(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
    check_phase(1, 0);
    check_host_and_clock();
    check_memory();
    CHECK_OK(MPI_Pcontrol(1, "ignored", 2.0));
    CHECK_OK(MPI_Finalize());
    check_phase(1, 1);
    return 0;
}
