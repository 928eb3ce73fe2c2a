#include "agent/embed/marks.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "agent/session/sessions.h"
#include "lib/base/clock.h"

enum {
    QUEUE_SIZE = 1024,
    LONGEST_TEXT = 1024
};

struct mark {
    uint64_t time;
    uint32_t thread_id;
    char text[];
};

struct reader {
    struct session *session;
    uint64_t taken;
};

/* It guards `queue`, and no other lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mark *queue[QUEUE_SIZE];
static _Atomic uint64_t added;

int marks_add(const char *text)
{
    size_t length = text ? strnlen(text, LONGEST_TEXT + 1) : 0;
    if (length == 0 || length > LONGEST_TEXT)
        return -EINVAL;
    struct mark *mark = malloc(sizeof *mark + length + 1);
    if (!mark)
        return -ENOMEM;
    *mark = (struct mark){.time = clock_now(), .thread_id = (uint32_t)gettid()};
    memcpy(mark->text, text, length + 1);
    pthread_mutex_lock(&lock);
    uint64_t number = added++;
    struct mark *oldest = queue[number % QUEUE_SIZE];
    queue[number % QUEUE_SIZE] = mark;
    pthread_mutex_unlock(&lock);
    free(oldest);
    if ((number + 1) % (QUEUE_SIZE / 4) == 0)
        sessions_ask_for_round();
    return 0;
}

static uint64_t oldest_kept(void)
{
    uint64_t count = added;
    return count - MIN(count, QUEUE_SIZE);
}

static void *begin(struct session *session, uint64_t now)
{
    (void)now;
    struct reader *reader = malloc(sizeof *reader);
    if (reader)
        *reader = (struct reader){.session = session, .taken = oldest_kept()};
    return reader;
}

/* Returns how many were overwritten before it. */
static uint64_t copy_next(struct reader *reader, struct mark *copy)
{
    pthread_mutex_lock(&lock);
    uint64_t number = MAX(reader->taken, oldest_kept());
    const struct mark *mark = queue[number % QUEUE_SIZE];
    memcpy(copy, mark, offsetof(struct mark, text) + strlen(mark->text) + 1);
    pthread_mutex_unlock(&lock);
    uint64_t lost = number - reader->taken;
    reader->taken = number + 1;
    return lost;
}

static uint64_t take(void *state, uint64_t now)
{
    (void)now;
    struct reader *reader = state;
    struct session *session = reader->session;
    union {
        struct mark mark;
        char room[sizeof(struct mark) + LONGEST_TEXT + 1];
    } copy;
    uint64_t lost = 0;
    for (uint64_t end = added; reader->taken < end;) {
        lost += copy_next(reader, &copy.mark);
        if (copy.mark.time >= session->start_at && copy.mark.time <= session->stopped_at)
            output_mark(session->output, copy.mark.time, copy.mark.thread_id, copy.mark.text);
    }
    if (lost > 0)
        session_count_loss(session, "mark_queue_full", "events", lost);
    return UINT64_MAX;
}

static void end(void *state)
{
    take(state, 0);
    free(state);
}

const struct observer marks_observer = {.begin = begin, .round = take, .end = end};
