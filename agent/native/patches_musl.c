#include "agent/native/patches.h"

const bool patches_follow_dlopen = true;
