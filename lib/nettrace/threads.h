/* The tables of threads and of labels that events of version 6 refer to. All zeros is empty. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/nettrace/event.h"
#include "lib/nettrace/id_table.h"

struct nettrace_thread {
    uint64_t thread_id;
    uint32_t process_id;
    bool name_pending; /* no event has passed the name on yet */
    char name[];
};

/* Of a list of labels, what an event has room for. */
struct nettrace_labels {
    uint8_t activity_id[16];
    uint8_t related_activity_id[16];
};

struct nettrace_threads {
    struct map by_index;
    struct nettrace_thread *current;
    uint64_t current_index;

    VEC(struct nettrace_labels) labels; /* since the last sequence point */
    struct id_table label_ids;
};

bool nettrace_threads_read(struct nettrace_threads *threads, struct cursor content,
                           uint32_t usual_process_id, struct error *error);
bool nettrace_threads_read_labels(struct nettrace_threads *threads, struct cursor content,
                                  struct error *error);
/* Fills in the event's process, thread and activities. */
bool nettrace_threads_describe(struct nettrace_threads *threads, uint64_t thread_index,
                               uint32_t label_id, struct nettrace_event *event,
                               struct error *error);
void nettrace_threads_remove(struct nettrace_threads *threads, uint64_t index);
void nettrace_threads_forget(struct nettrace_threads *threads);
void nettrace_threads_forget_labels(struct nettrace_threads *threads);
void nettrace_threads_release(struct nettrace_threads *threads);
