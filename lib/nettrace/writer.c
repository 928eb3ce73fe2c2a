#include "lib/nettrace/writer.h"
