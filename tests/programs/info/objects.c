/* Info objects, which work in every phase, and those that describe the environment. */

#include "check.h"
#include <unistd.h>

static const char *value_of(MPI_Info info, const char *key)
{
    static char value[MPI_MAX_INFO_VAL + 1];
    int capacity = sizeof value, flag;
    CHECK_OK(MPI_Info_get_string(info, key, &capacity, value, &flag));
    return flag ? value : "(unset)";
}

static void check_keys_and_values(void)
{
    MPI_Info info, copy;
    char text[MPI_MAX_INFO_KEY];
    int number, flag;
    MPI_Info_create(&info);
    MPI_Info_set(info, "b", "old");
    MPI_Info_set(info, "a", "");
    MPI_Info_set(info, "B", " kept \xff as given ");
    MPI_Info_set(info, "b", "newer");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "a");
    CHECK_STR(value_of(info, "a"), "(unset)");
    CHECK_STR(value_of(copy, "a"), "");
    CHECK_STR(value_of(copy, "B"), " kept \xff as given ");
    MPI_Info_get_nkeys(copy, &number);
    CHECK_EQ(number, 3);
    for (int n = 0; n < 3; n++) {
        MPI_Info_get_nthkey(copy, n, text);
        CHECK(text[0] == "baB"[n] && text[1] == 0);
    }

    MPI_Info_get_valuelen(info, "b", &number, &flag);
    CHECK(flag && number == 5);
    MPI_Info_get(info, "b", 3, text, &flag);
    CHECK_STR(text, "new");
    number = 3;
    MPI_Info_get_string(info, "b", &number, text, &flag);
    CHECK(number == 6 && strcmp(text, "ne") == 0);
    number = 0;
    MPI_Info_get_string(info, "b", &number, NULL, &flag);
    CHECK(flag && number == 6);
    MPI_Info_get_string(info, "c", &number, text, &flag);
    CHECK(!flag && number == 6 && strcmp(text, "ne") == 0);
    MPI_Info_free(&info);
    MPI_Info_free(&copy);
    CHECK_EQ(info, MPI_INFO_NULL);
}

static void check_limits(void)
{
    MPI_Info info, environment = MPI_INFO_ENV;
    char text[MPI_MAX_INFO_VAL + 2] = {0}, key[MPI_MAX_INFO_KEY];
    char *end = text + MPI_MAX_INFO_VAL + 1;
    int negative = -1, flag;
    memset(text, 'x', MPI_MAX_INFO_VAL + 1);
    MPI_Info_create(&info);
    CHECK_CLASS(MPI_Info_set(info, "key", text), MPI_ERR_INFO_VALUE);
    CHECK_CLASS(MPI_Info_set(info, end - MPI_MAX_INFO_KEY, "value"), MPI_ERR_INFO_KEY);
    CHECK_CLASS(MPI_Info_set(info, "", "value"), MPI_ERR_INFO_KEY);
    CHECK_CLASS(MPI_Info_set(info, NULL, "value"), MPI_ERR_ARG);
    CHECK_OK(MPI_Info_set(info, end - MPI_MAX_INFO_KEY + 1, text + 1));
    CHECK_OK(MPI_Info_get_nthkey(info, 0, key));
    CHECK_STR(value_of(info, key), text + 1);
    CHECK_CLASS(MPI_Info_get_nthkey(info, 1, key), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Info_get_nthkey(info, -1, key), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Info_get_string(info, key, &negative, text, &flag), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Info_delete(info, "absent"), MPI_ERR_INFO_NOKEY);
    CHECK_CLASS(MPI_Info_free(&environment), MPI_ERR_INFO);
    MPI_Info_free(&info);
}

int main(int argc, char **argv)
{
    MPI_Info early;
    char folder[4096];
    int provided;
    check_keys_and_values();
    MPI_Info_create_env(argc, argv, &early);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    return_errors();
    check_limits();
    CHECK_STR(value_of(MPI_INFO_ENV, "command"), argv[0]);
    CHECK_STR(value_of(MPI_INFO_ENV, "wdir"), getcwd(folder, sizeof folder));
    CHECK_STR(value_of(MPI_INFO_ENV, "thread_level"), "MPI_THREAD_FUNNELED");
    CHECK_EQ(atoi(value_of(MPI_INFO_ENV, "maxprocs")), size_of(MPI_COMM_WORLD));
    MPI_Finalize();
    CHECK_STR(value_of(early, "argv"), "one two");
    check_keys_and_values();
    return 0;
}
