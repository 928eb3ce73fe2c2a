#include "cli/trace/unpack.h"

#include <lz4frame.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "tests/unit/unit.h"

enum {
    FRAMES = 4
};

/* Frames as the agent writes them, with where each one ends, packed and unpacked. */
struct packed {
    struct buf file;
    struct buf contents;
    size_t file_ends[FRAMES];
    size_t content_ends[FRAMES];
};

static struct packed pack(size_t frame_size)
{
    struct packed packed = {0};
    const LZ4F_preferences_t preferences = {.frameInfo.contentChecksumFlag = 1};
    uint64_t seed = 1;
    for (size_t frame = 0; frame < FRAMES; frame++) {
        size_t start = packed.contents.size;
        size_t size = frame == 1 ? frame_size : 150;
        for (size_t i = 0; i < size; i++)
            buf_put_u8(&packed.contents, (uint8_t)(i % 8 ? i : random_below(&seed, 256)));
        size_t room = LZ4F_compressFrameBound(size, &preferences);
        assert_true(buf_reserve(&packed.file, room));
        packed.file.size += LZ4F_compressFrame(packed.file.data + packed.file.size, room,
                                               packed.contents.data + start, size, &preferences);
        packed.file_ends[frame] = packed.file.size;
        packed.content_ends[frame] = packed.contents.size;
    }
    return packed;
}

static void packed_release(struct packed *packed)
{
    buf_release(&packed->file);
    buf_release(&packed->contents);
}

static bool take(void *out, const uint8_t *bytes, size_t size, struct error *error)
{
    (void)error;
    assert_in_range(size, 0, UNPACK_HELD_BYTES);
    buf_put(out, bytes, size);
    return true;
}

/* Unpacks the file's first `size` bytes, and expects the frames that end by `sound_up_to`. */
static void expect(const struct packed *packed, size_t size, size_t sound_up_to, bool whole)
{
    int fd = memfd_create("chunk", 0);
    assert_true(file_write_all(fd, packed->file.data, size));
    lseek(fd, 0, SEEK_SET);
    struct buf out = {0};
    struct error error = {0};
    struct unpacker *unpacker = unpacker_new(fd, take, &out);
    bool ok = true;
    for (bool ended = false; ok && !ended;)
        ok = unpacker_step(unpacker, &ended, &error);
    unpacker_free(unpacker);
    assert_int_equal(ok, whole);
    assert_true(whole || (error.code == 0 && strstr(error.message, "LZ4 frame at byte")));
    close(fd);

    size_t expected = 0;
    for (size_t i = 0; i < FRAMES && packed->file_ends[i] <= sound_up_to; i++)
        expected = packed->content_ends[i];
    assert_int_equal(out.size, expected);
    assert_true(expected == 0 || memcmp(out.data, packed->contents.data, expected) == 0);
    buf_release(&out);
}

TEST(a_file_cut_at_any_byte_gives_exactly_its_whole_frames)
{
    struct packed packed = pack(600);
    for (size_t size = sizeof(uint32_t), frame = 0; size <= packed.file.size; size++) {
        bool between_frames = size == packed.file_ends[frame];
        expect(&packed, size, size, between_frames);
        frame += between_frames;
    }
    packed_release(&packed);
}

/* The contents have no repeats that would let a changed match offset give the same bytes. */
TEST(nothing_of_a_damaged_frame_gets_through)
{
    struct packed packed = pack(150);
    for (size_t at = sizeof(uint32_t); at < packed.file.size; at++) {
        packed.file.data[at] ^= 0x10;
        expect(&packed, packed.file.size, at, false);
        packed.file.data[at] ^= 0x10;
    }
    packed_release(&packed);
}

TEST(a_frame_larger_than_what_is_held_still_arrives_whole)
{
    struct packed packed = pack(UNPACK_HELD_BYTES + 1000000);
    expect(&packed, packed.file.size, packed.file.size, true);
    packed_release(&packed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_at_any_byte_gives_exactly_its_whole_frames),
        cmocka_unit_test(nothing_of_a_damaged_frame_gets_through),
        cmocka_unit_test(a_frame_larger_than_what_is_held_still_arrives_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
