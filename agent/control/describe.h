/* What the agent says of itself, as whole messages. For the collector only. */
#pragma once

#include "lib/base/buf.h"

/* As the agent starts: its cost is counted from here. */
void describe_init(void);
void describe_hello(struct buf *out);
void describe_status(struct buf *out);
