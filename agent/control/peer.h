/* Who may use the control socket: the process's own user, and root. */
#pragma once

#include <stdbool.h>

bool peer_is_trusted(int connection);
/* False where strangers from outside the user namespace have the same id as the process's user. */
bool peer_is_recognisable(void);
