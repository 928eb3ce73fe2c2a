/*
 * Where an agent listens. An abstract name needs no folder, and is found from the PID. A socket in
 * the output folder reaches other namespaces; its thread holds a descriptor of it, so that /proc
 * leads there too.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define CONTROL_THREAD_NAME "selftrace-ctl"

enum {
    /* The containers of a pod share abstract names, and may all have the same PID. */
    CONTROL_ABSTRACT_SLOTS = 32,
    CONTROL_FILE_NAME_SIZE = 48,
};

struct control_address {
    struct sockaddr_un name;
    socklen_t size;
};

struct control_address control_address_abstract(uint32_t pid, unsigned slot);
/* Goes through `folder_fd` where the path is too long for an address. */
struct control_address control_address_in_folder(const char *folder, int folder_fd,
                                                 const char *file);

void control_file_name(uint32_t pid, uint64_t instance, char name[CONTROL_FILE_NAME_SIZE]);
/* True only for a name that control_file_name could have given. */
bool control_file_name_parse(const char *name, uint32_t *pid);
/*
 * Tells `found`, which may be NULL, of each control socket in the folder that has a listener, and
 * removes those that have none. No listener notices. Sets errno where it fails.
 */
bool control_folder_sweep(const char *folder, int folder_fd,
                          void (*found)(void *context, const char *file), void *context);
