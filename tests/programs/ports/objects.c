/* Windows and files of two jobs. Either keeps them connected after their communicators are gone. */

#include "jobs.h"

enum { LEN = 300000 };

static void use_window(MPI_Win window, unsigned char *memory, int rank, int size)
{
    long one = 1, before, total;
    unsigned char *bytes = new_pattern(LEN, rank);
    memset(memory, 0, sizeof(long));
    CHECK_OK(MPI_Win_fence(0, window));
    CHECK_OK(MPI_Put(bytes, LEN, MPI_BYTE, (rank + 1) % size, sizeof(long), LEN, MPI_BYTE, window));
    CHECK_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    check_pattern(memory + sizeof(long), LEN, (rank + size - 1) % size);

    CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window));
    CHECK_OK(MPI_Fetch_and_op(&one, &before, MPI_LONG, 0, 0, MPI_SUM, window));
    CHECK_OK(MPI_Win_unlock(0, window));
    CHECK_OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, window));
    CHECK_OK(MPI_Get(&total, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window));
    CHECK_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    CHECK_EQ(total, size);
    CHECK_OK(MPI_Win_free(&window));
}

int main(int argc, char **argv)
{
    char path[4096];
    unsigned char *allocated, *own = new_bytes(LEN + sizeof(long));
    MPI_Comm both;
    MPI_Win windows[2];
    MPI_File file;
    start_job(argc, argv);
    MPI_Comm inter = pair_up();
    CHECK_OK(MPI_Intercomm_merge(inter, job, &both));
    int rank = rank_in(both), size = size_of(both);
    CHECK_OK(MPI_Win_allocate(LEN + sizeof(long), 1, MPI_INFO_NULL, both, &allocated, &windows[0]));
    CHECK_OK(MPI_Win_create(own, LEN + sizeof(long), 1, MPI_INFO_NULL, both, &windows[1]));
    snprintf(path, sizeof path, "%s/data", folder);
    CHECK_OK(MPI_File_open(both, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    CHECK_OK(MPI_Comm_disconnect(&inter));
    CHECK_OK(MPI_Comm_disconnect(&both));

    use_window(windows[0], allocated, rank, size);
    use_window(windows[1], own, rank, size);

    CHECK_OK(MPI_File_set_atomicity(file, 1));
    CHECK_OK(MPI_File_write_ordered(file, new_pattern(LEN, rank), LEN, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_sync(file));
    int other = size - 1 - rank;
    CHECK_OK(MPI_File_read_at_all(file, other * LEN, own, LEN, MPI_BYTE, MPI_STATUS_IGNORE));
    check_pattern(own, LEN, other);
    CHECK_OK(MPI_File_close(&file));
    return MPI_Finalize();
}
