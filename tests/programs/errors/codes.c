/* Codes carry their message and their class; the program can add and remove its own. */

#include "check.h"

static const char *text_of(int code)
{
    static char text[MPI_MAX_ERROR_STRING];
    int length;
    CHECK_OK(MPI_Error_string(code, text, &length));
    CHECK_EQ(length, strlen(text));
    return text;
}

static int last_used(void)
{
    int *value, flag;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &flag);
    CHECK(flag);
    return *value;
}

static void check_messages(void)
{
    MPI_Comm comm;
    int null_rank = MPI_Comm_rank(MPI_COMM_WORLD, NULL), value;
    int null_comm = MPI_Comm_size(MPI_COMM_NULL, &value);
    for (int repeat = 0; repeat < 1000; repeat++)
        CHECK_CLASS(MPI_Comm_size(MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
    CHECK_STR(text_of(null_rank), "MPI_Comm_rank: rank is NULL (MPI_ERR_ARG)");

    /* More messages than a class has codes. */
    for (int color = -1; color > -1000; color--) {
        char expected[64];
        int code = MPI_Comm_split(MPI_COMM_SELF, color, 0, &comm);
        snprintf(expected, sizeof expected, "MPI_Comm_split: color is %d,", color);
        CHECK(code <= MPI_ERR_LASTCODE && strstr(text_of(code), expected));
        CHECK_CLASS(code, MPI_ERR_ARG);
    }
    CHECK_CLASS(null_rank, MPI_ERR_ARG);
    CHECK_STR(text_of(null_comm), "MPI_Comm_size: comm is MPI_COMM_NULL (MPI_ERR_COMM)");
}

static void check_added(void)
{
    int class, code, predefined_code, value;
    CHECK_EQ(last_used(), MPI_ERR_LASTCODE);
    CHECK_OK(MPI_Add_error_class(&class));
    CHECK_OK(MPI_Add_error_code(class, &code));
    CHECK_OK(MPI_Add_error_code(MPI_ERR_IO, &predefined_code));
    CHECK(class > MPI_ERR_LASTCODE && last_used() == class);
    CHECK_CLASS(code, class);
    CHECK_CLASS(predefined_code, MPI_ERR_IO);
    CHECK_STR(text_of(code), "");
    CHECK_OK(MPI_Add_error_string(code, "first"));
    CHECK_OK(MPI_Add_error_string(code, "second"));
    CHECK_STR(text_of(code), "second");

    CHECK_CLASS(MPI_Add_error_string(MPI_ERR_IO, "mine"), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Add_error_code(code, &value), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_class(class), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_class(MPI_ERR_IO), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_code(class), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Remove_error_code(code), MPI_ERR_ARG);
    CHECK_OK(MPI_Remove_error_string(code));
    CHECK_CLASS(MPI_Remove_error_string(code), MPI_ERR_ARG);
    CHECK_OK(MPI_Remove_error_code(code));
    CHECK_OK(MPI_Remove_error_class(class));
    CHECK_CLASS(MPI_Error_class(code, &value), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Error_class(-1, &value), MPI_ERR_ARG);
    CHECK_EQ(last_used(), MPI_ERR_LASTCODE);
}

int main(void)
{
    for (int class = MPI_SUCCESS; class <= MPI_ERR_ABI; class++) {
        CHECK_CLASS(class, class);
        CHECK(strncmp(text_of(class), "MPI_", 4) == 0);
    }
    MPI_Init(NULL, NULL);
    return_errors();
    check_messages();
    check_added();
    return MPI_Finalize();
}
