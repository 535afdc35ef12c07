/* Assertions for the C tests. A failed one says where and why, and ends its rank with status 1. */

#ifndef CHECK_H
#define CHECK_H

#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
/* With a message of its own, in the manner of printf. */
#define CHECK_THAT(condition, ...) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, __VA_ARGS__))
/* Integers, pointers and handles. */
#define CHECK_EQ(actual, expected) check_equal(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected))
#define CHECK_STR(actual, expected) check_text(__FILE__, __LINE__, #actual, (actual), (expected))
/* The result of an MPI call. Errors are returned only under MPI_ERRORS_RETURN: see return_errors. */
#define CHECK_OK(call) CHECK_CLASS(call, MPI_SUCCESS)
#define CHECK_CLASS(call, expected) check_class(__FILE__, __LINE__, #call, (call), (expected))

__attribute__((noreturn, format(printf, 3, 4)))
static inline void check_failed(const char *file, int line, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: check failed: %s\n", file, line, message);
    exit(1);
}

static inline void check_equal(const char *file, int line, const char *what, long long actual, long long expected)
{
    if (actual != expected)
        check_failed(file, line, "%s is %lld, not %lld", what, actual, expected);
}

static inline void check_text(const char *file, int line, const char *what, const char *actual, const char *expected)
{
    if (strcmp(actual, expected) != 0)
        check_failed(file, line, "%s is \"%s\", not \"%s\"", what, actual, expected);
}

static inline void check_class(const char *file, int line, const char *call, int code, int expected)
{
    char text[MPI_MAX_ERROR_STRING] = "success";
    int error_class = MPI_SUCCESS, length;
    if (code != MPI_SUCCESS) {
        error_class = -1;
        MPI_Error_class(code, &error_class);
        MPI_Error_string(code, text, &length);
    }
    if (error_class != expected)
        check_failed(file, line, "%s gave class %d (%s), not %d", call, error_class, text, expected);
}

static inline int rank_in(MPI_Comm comm)
{
    int rank;
    CHECK_OK(MPI_Comm_rank(comm, &rank));
    return rank;
}

static inline int size_of(MPI_Comm comm)
{
    int size;
    CHECK_OK(MPI_Comm_size(comm, &size));
    return size;
}

/* Makes calls on the predefined communicators, and calls with no object, return their errors. */
static inline void return_errors(void)
{
    CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
}

#endif
