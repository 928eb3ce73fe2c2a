#include "tests/unit/store/rig.h"

#define SAMPLE(...) output_sample(rig.output, &(struct sample){.thread_id = 7, __VA_ARGS__})
#define STACK FRAMES(MANAGED_FUNCTION(1) + 1, MANAGED_FUNCTION(2) + 1, NATIVE_FUNCTION(3) + 1)

/* Awaited by Managed8 and then Managed9. Valid until the next call. */
static struct sample_context *context_of(const char *route, uint64_t trace, uint16_t kept)
{
    static _Alignas(struct sample_context) uint8_t room[CONTEXT_MAX_SIZE];
    struct sample_context *context = (struct sample_context *)room;
    *context = (struct sample_context){.trace_id_low = trace, .kept = kept, .awaiter_count = 2};
    for (unsigned i = 0; i < context->awaiter_count; i++)
        context->awaiters[i] = (struct awaiter){MANAGED_FUNCTION(8 + i), .is_code = true};
    for (; *route; route++)
        sample_context_route(context)[context->route_units++] = (uint8_t)*route;
    return context;
}

static void assert_context(size_t index, const char *text, const char *subject)
{
    const struct read_event *context = read_back_find(&rig.back, "Context", index);
    assert_string_equal(context->text, text);
    assert_int_equal(context->thread_id, SELFTRACE_NO_THREAD);
    assert_string_equal(context[1].kind, subject);
    assert_int_equal(context[1].time, context->time);
    assert_int_equal(context[1].thread_id, 7);
}

TEST(a_context_comes_just_before_its_sample_or_event_and_no_other_has_one)
{
    rig_open();
    SAMPLE(.time = rig.now + 3, STACK, .context = context_of("GET /b", 11, 1));
    SAMPLE(.time = rig.now + 1, STACK, .context = context_of("GET /a/{id}", 10, 2));
    SAMPLE(.time = rig.now + 2, STACK);
    rig_event((struct nettrace_event){.timestamp = rig.now + 4,
                                      .thread_id = 7,
                                      .related_activity_id = {9},
                                      STACK,
                                      .context = context_of("PUT /c", 12, 2)});
    rig_close_and_read();
    assert_int_equal(read_back_count(&rig.back, "Context"), 3);
    assert_context(0, "7 GET /a/{id} 10 kept 2 flags 0 Managed8;Managed9", "cpu");
    assert_context(1, "7 GET /b 11 kept 1 flags 0 Managed8;Managed9", "cpu");
    assert_context(2, "7 PUT /c 12 kept 2 flags 0 Managed8;Managed9", "Test");
    assert_int_equal(read_back_find(&rig.back, "Test", 0)->activity, 9);
}

TEST(a_stack_that_was_cut_above_its_chain_keeps_its_request_and_gets_no_callers)
{
    rig_open();
    SAMPLE(.time = rig.now, STACK, .context = context_of("GET /", 10, 3));
    rig_close_and_read();
    assert_context(0, "7 GET / 10 kept 0 flags 2 ", "cpu");
}

TEST(a_chain_that_has_not_reached_its_request_is_cut)
{
    struct sample_context *context = context_of("", 10, 1);
    context->flags = SELFTRACE_CONTEXT_UNREAD;
    rig_open();
    SAMPLE(.time = rig.now, STACK, .context = context);
    rig_close_and_read();
    assert_context(0, "7  10 kept 1 flags 3 Managed8;Managed9", "cpu");
}

#define BLOCKED(at, trace)                                                                         \
    SAMPLE(.kind = SAMPLE_THREAD_STATE, .state = SELFTRACE_THREAD_BLOCKED, .what = call,           \
           .time = rig.now + (at), STACK, .context = context_of("GET /", trace, 2))

TEST(a_wait_is_another_for_another_request_and_keeps_its_context_in_the_next_chunk)
{
    static const char call[] = "futex";
    rig.settings.thread_time = true;
    rig.settings.chunk_duration_ns = 1;
    rig_open();
    BLOCKED(1, 10);
    BLOCKED(2, 10);
    BLOCKED(3, 11);
    rig_flush();
    rig_close_and_read();
    assert_int_equal(read_back_count(&rig.back, "ThreadState"), 3);
    assert_context(0, "7 GET / 10 kept 2 flags 0 Managed8;Managed9", "ThreadState");
    assert_context(2, "7 GET / 11 kept 2 flags 0 Managed8;Managed9", "ThreadState");
    assert_int_equal(read_back_find(&rig.back, "Context", 2)->sequence, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_context_comes_just_before_its_sample_or_event_and_no_other_has_one),
        RIG_TEST(a_stack_that_was_cut_above_its_chain_keeps_its_request_and_gets_no_callers),
        RIG_TEST(a_chain_that_has_not_reached_its_request_is_cut),
        RIG_TEST(a_wait_is_another_for_another_request_and_keeps_its_context_in_the_next_chunk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
