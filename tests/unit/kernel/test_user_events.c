/* The kernel's device is played by the three calls defined here, which follow its documented ABI.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/kernel/user_events.h"
#include "lib/base/cursor.h"
#include "tests/unit/unit.h"

/* Spelt out, and parsed by offset below, so that a slip in the agent's header cannot cancel out. */
#define DIAG_IOCSREG 0xc0082a00UL
#define DIAG_IOCSUNREG 0x40082a02UL
#define FIRST_INDEX 40

int ioctl(int fd, unsigned long request, void *argument);

struct fake_event {
    const char *description;
    uint32_t *word; /* NULL once removed */
    uint8_t bit;
};

static struct device {
    int open_error;
    size_t event_limit;
    struct fake_event events[8];
    size_t event_count;
    int fd; /* that of the last call */
    uint8_t record[4096];
    size_t record_size;
    size_t write_count;
} device;

int open(const char *path, int flags, ...)
{
    if (strcmp(path, "/sys/kernel/tracing/user_events_data") != 0)
        return openat(AT_FDCWD, path, flags, 0600);
    assert_int_equal(flags, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    errno = device.open_error;
    return errno ? -1 : memfd_create("user_events_data", MFD_CLOEXEC);
}

static int add_event(uint8_t *bytes)
{
    struct cursor in = cursor_over(bytes, 28);
    assert_int_equal(cursor_u32(&in), 28);
    if (device.event_count == device.event_limit) {
        errno = EADDRINUSE;
        return -1;
    }
    struct fake_event *event = &device.events[device.event_count];
    event->bit = cursor_u8(&in);
    assert_int_equal(cursor_u8(&in), sizeof *event->word);
    assert_int_equal(cursor_u16(&in), 0);
    event->word = (uint32_t *)cursor_u64(&in);
    event->description = (const char *)cursor_u64(&in);
    memcpy(bytes + 24, &(uint32_t){FIRST_INDEX + (uint32_t)device.event_count++}, 4);
    return 0;
}

static int remove_event(const uint8_t *bytes)
{
    struct cursor in = cursor_over(bytes, 16);
    assert_int_equal(cursor_u32(&in), 16);
    uint32_t bit = cursor_u32(&in); /* with three reserved bytes, which must be zero */
    uint32_t *word = (uint32_t *)cursor_u64(&in);
    for (size_t i = 0; i < device.event_count; i++)
        if (device.events[i].word == word && device.events[i].bit == bit)
            device.events[i].word = NULL;
    return 0;
}

int ioctl(int fd, unsigned long request, void *argument)
{
    if (request != DIAG_IOCSREG && request != DIAG_IOCSUNREG)
        return (int)syscall(SYS_ioctl, fd, request, argument);
    device.fd = fd;
    return request == DIAG_IOCSREG ? add_event(argument) : remove_event(argument);
}

ssize_t writev(int fd, const struct iovec *pieces, int count)
{
    assert_int_equal(fd, device.fd);
    device.record_size = 0;
    for (int i = 0; i < count; i++) {
        assert_true(device.record_size + pieces[i].iov_len < sizeof device.record);
        memcpy(device.record + device.record_size, pieces[i].iov_base, pieces[i].iov_len);
        device.record_size += pieces[i].iov_len;
    }
    device.write_count++;
    return (ssize_t)device.record_size;
}

static int set_up(void **state)
{
    (void)state;
    device = (struct device){.event_limit = COUNT_OF(device.events)};
    return user_events_choose_device("") ? 0 : -1;
}

static void open_agent(void)
{
    struct error error;
    assert_true(user_events_open(&error));
}

/* Returns the write index. */
static uint32_t listen_to(const char *description)
{
    for (uint32_t i = 0; i < device.event_count; i++) {
        if (strcmp(device.events[i].description, description) == 0) {
            *device.events[i].word |= 1U << device.events[i].bit;
            return FIRST_INDEX + i;
        }
    }
    fail_msg("not registered: %s", description);
    return 0;
}

static void assert_nothing_is_registered(void)
{
    for (size_t i = 0; i < device.event_count; i++)
        assert_null(device.events[i].word);
}

static void assert_text_record(uint32_t index, uint64_t number, size_t size, const char *text)
{
    struct cursor in = cursor_over(device.record, device.record_size);
    assert_int_equal(cursor_u32(&in), index);
    assert_int_equal(size == 4 ? cursor_u32(&in) : cursor_u64(&in), number);
    assert_int_equal(cursor_u32(&in), (strlen(text) + 1) << 16);
    assert_int_equal(in.left, strlen(text) + 1);
    assert_memory_equal(in.at, text, in.left);
}

TEST(the_device_is_left_alone_until_a_session_asks)
{
    device.open_error = EACCES;
    open_agent();
    assert_int_equal(device.event_count, 0);
}

TEST(writes_only_the_events_that_have_a_listener)
{
    open_agent();
    user_events_session_start(1, "/traces");
    uint32_t loss = listen_to("selftrace_loss u64 count;__rel_loc char[] cause");
    user_events_session_stop(1, "exit");
    user_events_sample(&(struct sample){0});
    assert_int_equal(device.write_count, 0);
    user_events_loss("disk_full", 12);
    assert_text_record(loss, 12, 8, "disk_full");

    user_events_close();
    assert_nothing_is_registered();
    assert_int_equal(fcntl(device.fd, F_GETFD), -1);
    user_events_loss("disk_full", 12);
    assert_int_equal(device.write_count, 1);
}

TEST(records_match_their_descriptions)
{
    open_agent();
    uint32_t start = listen_to("selftrace_session_start u32 session;__rel_loc char[] output");
    uint32_t stop = listen_to("selftrace_session_stop u32 session;__rel_loc char[] how");
    uint32_t chunk = listen_to("selftrace_chunk_written u64 size;__rel_loc char[] path");
    user_events_session_start(2, "/traces");
    assert_text_record(start, 2, 4, "/traces");
    user_events_session_stop(2, "");
    assert_text_record(stop, 2, 4, "");

    char path[5000] = {0};
    memset(path, 'x', sizeof path - 1);
    user_events_chunk_written(path, UINT64_C(1) << 40);
    path[2047] = '\0';
    assert_text_record(chunk, UINT64_C(1) << 40, 8, path);
    user_events_close();
}

TEST(a_deep_sample_keeps_its_leaf_frames)
{
    static const uint64_t frames[1024] = {0x1234};
    open_agent();
    uint32_t index = listen_to(
        "selftrace_sample u64 time;u64 cpu_ns;u32 thread;u32 label;__rel_loc u8[] frames");
    user_events_sample(&(struct sample){.time = 1,
                                        .weight_ns = 2,
                                        .thread_id = 3,
                                        .label = 4,
                                        .frames = frames,
                                        .frame_count = COUNT_OF(frames)});
    struct cursor in = cursor_over(device.record, device.record_size);
    assert_int_equal(cursor_u32(&in), index);
    assert_int_equal(cursor_u64(&in), 1);
    assert_int_equal(cursor_u64(&in), 2);
    assert_int_equal(cursor_u32(&in), 3);
    assert_int_equal(cursor_u32(&in), 4);
    assert_int_equal(cursor_u32(&in), 256 * 8 << 16);
    assert_int_equal(in.left, 256 * 8);
    assert_int_equal(cursor_u64(&in), 0x1234);
    user_events_close();
}

TEST(a_refusal_names_its_cause_and_leaves_nothing_behind)
{
    struct error error;
    device.open_error = ENOENT;
    assert_false(user_events_open(&error));
    assert_non_null(strstr(error.message, "CONFIG_USER_EVENTS"));

    device.open_error = 0;
    device.event_limit = 2;
    assert_false(user_events_open(&error));
    assert_int_equal(error.code, EADDRINUSE);
    assert_non_null(strstr(error.message, "selftrace_sample:"));
    assert_nothing_is_registered();
    assert_int_equal(fcntl(device.fd, F_GETFD), -1);
}

TEST(a_descriptor_that_the_host_took_over_is_left_alone)
{
    open_agent();
    listen_to("selftrace_loss u64 count;__rel_loc char[] cause");
    int taken = device.fd;
    assert_int_equal(dup2(STDOUT_FILENO, taken), taken);
    user_events_loss("disk_full", 1);
    user_events_close();
    assert_int_equal(device.write_count, 0);
    assert_nothing_is_registered();
    assert_int_equal(close(taken), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_device_is_left_alone_until_a_session_asks),
        cmocka_unit_test_setup(writes_only_the_events_that_have_a_listener, set_up),
        cmocka_unit_test_setup(records_match_their_descriptions, set_up),
        cmocka_unit_test_setup(a_deep_sample_keeps_its_leaf_frames, set_up),
        cmocka_unit_test_setup(a_refusal_names_its_cause_and_leaves_nothing_behind, set_up),
        cmocka_unit_test_setup(a_descriptor_that_the_host_took_over_is_left_alone, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
