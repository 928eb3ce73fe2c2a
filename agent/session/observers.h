/* Calls every observer of one session: see observer.h. For the collector only. */
#pragma once

#include "agent/session/observer.h"

enum {
    MAX_OBSERVERS = 8
};

/* All zeros before the first round. */
struct observers {
    bool begun;
    void *states[MAX_OBSERVERS];
};

/* Does nothing the second time. */
void observers_begin(struct session *session, uint64_t now);
uint64_t observers_round(struct session *session, uint64_t now);
bool observers_event(struct session *session, const struct nettrace_event *event);
/* Appends their lines, each with a newline. */
void observers_describe(const struct session *session, struct buf *lines);
void observers_pause(struct session *session);
void observers_end(struct session *session);
/* End one observer and begin it again, around a change of the settings that only it reads. */
void observers_leave(struct session *session, const struct observer *observer);
void observers_rejoin(struct session *session, const struct observer *observer, uint64_t now);
