// flags: -O2 -fomit-frame-pointer
#define TURN turn_large
#define FRAME_WORDS 400
#include "tests/programs/native/turn.h"
