#include "lib/nettrace/reader.h"
