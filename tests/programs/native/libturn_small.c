// flags: -O2 -fomit-frame-pointer
#define TURN turn_small
#define FRAME_WORDS 16
#include "tests/programs/native/turn.h"
