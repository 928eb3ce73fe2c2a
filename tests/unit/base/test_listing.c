#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/listing.h"
#include "tests/unit/unit.h"

enum {
    FILES = 255
};

/* Each is named by its length in zeros, so together they need several reads. */
TEST(every_name_comes_once_while_the_files_are_deleted)
{
    char folder[] = "/tmp/selftrace-listing-XXXXXX";
    assert_non_null(mkdtemp(folder));
    for (int length = 1; length <= FILES; length++) {
        char path[512];
        snprintf(path, sizeof path, "%s/%0*d", folder, length, 0);
        assert_int_equal(close(creat(path, 0600)), 0);
    }

    struct listing listing;
    int count = 0;
    assert_true(listing_open(&listing, AT_FDCWD, folder, 0));
    for (const char *name; (name = listing_next(&listing)); count++)
        assert_int_equal(unlinkat(listing.fd, name, 0), 0);
    assert_int_equal(count, FILES);
    assert_false(listing.failed);
    listing_close(&listing);
    assert_int_equal(rmdir(folder), 0);
}

TEST(a_link_is_followed_unless_that_is_refused)
{
    struct listing listing;
    assert_true(listing_open(&listing, AT_FDCWD, "/proc/self", 0));
    listing_close(&listing);
    assert_false(listing_open(&listing, AT_FDCWD, "/proc/self", O_NOFOLLOW));
    assert_int_equal(errno, ENOTDIR);
}

TEST(an_error_is_told_from_the_end)
{
    char folder[] = "/tmp/selftrace-listing-XXXXXX";
    struct listing listing;
    assert_non_null(mkdtemp(folder));
    assert_true(listing_open(&listing, AT_FDCWD, folder, 0));
    assert_int_equal(rmdir(folder), 0);
    assert_null(listing_next(&listing));
    assert_true(listing.failed);
    listing_close(&listing);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_comes_once_while_the_files_are_deleted),
        cmocka_unit_test(a_link_is_followed_unless_that_is_refused),
        cmocka_unit_test(an_error_is_told_from_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
