#include "cli/analyses/http_status.h"
#include "cli/analyses/templates.h"
#include "tests/unit/unit.h"

#define ASSERT_MAKES(wanted, function, ...)                                                        \
    do {                                                                                           \
        SCOPED(buf) out = {0};                                                                     \
        function(&out, __VA_ARGS__);                                                               \
        assert_string_equal(buf_text(&out), wanted);                                               \
    } while (0)

TEST(a_url_loses_its_ids_and_its_query)
{
    ASSERT_MAKES("https://10.0.0.1:8443/v2/users/{id}/files/{id}", template_of_url,
                 "https://10.0.0.1:8443/v2/users/7/files/0f8fad5b-d9cb-469f-a165-7086?key=a/1");
    ASSERT_MAKES("GET /oauth2/{id}/", template_of_url, "GET /oauth2/ann@example.com/");
    ASSERT_MAKES("GET /a/{id}/c", template_without_segment, "GET /a/b/c", 1);
}

TEST(a_routed_path_gets_its_parameters_back)
{
    ASSERT_MAKES("/a/{x}/b/{y}", template_of_routed_path, "/a/1/b/1/", "[x, 1],[y, 1]");
    ASSERT_MAKES("/users/{name}", template_of_routed_path, "/users/users", "[name, users]");
    ASSERT_MAKES("/Orders/Get/{id}", template_of_routed_path, "/Orders/Get/3",
                 "[action, Get],[controller, Orders],[id, 3],[page_size, 20],[sort, ]");
    ASSERT_MAKES("/f/{name}.{ext}", template_of_routed_path, "/f/a b.txt",
                 "[name, a b],[ext, txt]");
    ASSERT_MAKES("/files/{rest}", template_of_routed_path, "/files/a/b", "[rest, a/b]");
    ASSERT_MAKES("/v1/order{id}", template_of_routed_path, "/v1/order4711", "[id, 4711],[page, 1]");
    ASSERT_MAKES("/", template_of_routed_path, "/", "");
}

TEST(a_query_loses_its_values)
{
    ASSERT_MAKES("SELECT t0.\"A 1\" FROM t0 WHERE a = ? AND b = ? AND c IN (@p0, $1)",
                 template_of_query,
                 " SELECT t0.\"A 1\"\n  FROM t0 WHERE a = 1.5 AND b = 'x y' AND c IN (@p0, $1)\n");
}

TEST(templates_are_alike_whatever_their_constraints)
{
    assert_true(templates_are_alike("GET /api/Orders/{id:int}", "GET /api/orders/{id}"));
    assert_false(templates_are_alike("GET /api/orders/{id}", "GET /api/orders/search"));
    assert_false(templates_are_alike("GET /api/orders/{id}", "GET /api/orders/{id}/lines"));
}

TEST(a_status_is_a_number_or_a_name)
{
    assert_int_equal(http_status_parse("499"), 499);
    assert_int_equal(http_status_parse("Found"), 302);
    assert_int_equal(http_status_parse("Moved"), 301);
    assert_int_equal(http_status_parse("Continue"), 100);
    assert_int_equal(http_status_parse("Not"), 0);
    assert_int_equal(http_status_parse(""), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_loses_its_ids_and_its_query),
        cmocka_unit_test(a_routed_path_gets_its_parameters_back),
        cmocka_unit_test(a_query_loses_its_values),
        cmocka_unit_test(templates_are_alike_whatever_their_constraints),
        cmocka_unit_test(a_status_is_a_number_or_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
