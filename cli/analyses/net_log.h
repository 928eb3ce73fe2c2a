/* What the analyses `net` and `served` both do to make their logs. */
#pragma once

#include "cli/analyses/net.h"

struct process_analysis;

uint32_t net_log_intern(struct net_log *log, const char *text);
/* Takes the target from `log->text`, and the rest from the event. Valid until the next call. */
struct net_operation *net_log_start(struct net_log *log, struct net_operation operation,
                                    const struct model_event *event);
/* Remembers its route, and also whose it is if that request may be in the log. */
void net_log_see_sample(struct net_log *log, const struct model_sample *sample, bool may_be_in_log);
/* Gives each operation its `pattern` and `dependency`. */
void net_log_name(struct net_log *log);
/*
 * Once the operations are paired, named and joined to their requests: keeps those that are
 * selected, and puts them in order.
 */
void net_log_settle(struct net_log *log, const struct process_analysis *process);
