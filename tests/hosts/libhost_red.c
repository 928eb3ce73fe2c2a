#include "tests/hosts/plugin.h"

DEFINE_PLUGIN(red_plugin_work, 256)
