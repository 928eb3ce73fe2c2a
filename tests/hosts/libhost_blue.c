#include "tests/hosts/plugin.h"

DEFINE_PLUGIN(blue_plugin_work, 1024)
