/* Shorthand for MPI_T in the C tests. */

#ifndef TOOL_H
#define TOOL_H

#include "check.h"

typedef unsigned long long total;

/* A handle to a performance variable in a session of its own. */
struct meter {
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    int count;
};

static inline void start_tools(void)
{
    int provided;
    CHECK_OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
}

static inline MPI_T_cvar_handle control(const char *name)
{
    int index, count;
    MPI_T_cvar_handle handle;
    CHECK_OK(MPI_T_cvar_get_index(name, &index));
    CHECK_OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    return handle;
}

static inline struct meter stopped_meter(const char *name, int variable_class, MPI_Comm comm)
{
    int index;
    struct meter meter;
    CHECK_OK(MPI_T_pvar_get_index(name, variable_class, &index));
    CHECK_OK(MPI_T_pvar_session_create(&meter.session));
    CHECK_OK(MPI_T_pvar_handle_alloc(meter.session, index, &comm, &meter.handle, &meter.count));
    return meter;
}

static inline struct meter running_meter(const char *name, int variable_class, MPI_Comm comm)
{
    struct meter meter = stopped_meter(name, variable_class, comm);
    CHECK_OK(MPI_T_pvar_start(meter.session, meter.handle));
    return meter;
}

/* One element of the variable. */
static inline total reading(struct meter meter, int element)
{
    total values[meter.count];
    CHECK(element < meter.count);
    CHECK_OK(MPI_T_pvar_read(meter.session, meter.handle, values));
    return values[element];
}

#endif
