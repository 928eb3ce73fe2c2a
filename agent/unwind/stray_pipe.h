/*
 * libunwind before 1.7 opens a pipe when it is first used, for checks that a remote walk never
 * makes. Left open, it would be two strange descriptors in the host. Closed, or opened in the
 * collector's own table, its numbers would lead a host that later uses the same library to write
 * to its own files. So it is closed, and the library's record of it is put back to "not open".
 */
#pragma once

/* Runs `first_use`, and takes back a pipe that it made the library with `symbol` open. */
void without_stray_pipe(const void *symbol, void (*first_use)(void));
