/* The obstacles that a test cannot put up for real, since they are the whole machine's. */
#include <string.h>

#include "cli/dump/blocker.h"
#include "tests/unit/unit.h"

/* `expected` is NULL where nothing stands in the way. */
static void expect(struct dump_obstacles obstacles, const char *expected)
{
    struct error error = {0};
    assert_int_equal(dump_obstacles_check(&obstacles, &error), expected == NULL);
    assert_non_null(strstr(error.message, expected ? expected : ""));
}

TEST(only_a_sure_obstacle_refuses_a_dump)
{
    expect((struct dump_obstacles){.ptrace_scope = 1, .has_seccomp = true}, NULL);
    expect((struct dump_obstacles){.ptrace_scope = 2}, "ptrace_scope is 2");
    expect((struct dump_obstacles){.ptrace_scope = 2, .may_ptrace = true}, NULL);
    expect((struct dump_obstacles){.ptrace_scope = 3, .may_ptrace = true}, "ptrace_scope is 3");
    expect((struct dump_obstacles){.tracer = 77}, "process 77 is tracing it");
}

TEST(seccomp_is_blamed_only_where_there_is_a_filter)
{
    static const char said[] = "ptrace(ATTACH, 9) FAILED Operation not permitted (1)";
    struct error error;
    dump_obstacles_explain(&(struct dump_obstacles){0}, said, &error);
    assert_non_null(strstr(error.message, "AppArmor"));
    assert_non_null(strstr(error.message, said));
    dump_obstacles_explain(&(struct dump_obstacles){.has_seccomp = true}, said, &error);
    assert_non_null(strstr(error.message, "seccomp filter forbids"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_sure_obstacle_refuses_a_dump),
        cmocka_unit_test(seccomp_is_blamed_only_where_there_is_a_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
