#include "agent/session/bell.h"
