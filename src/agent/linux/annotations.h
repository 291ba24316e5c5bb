// Serves <heaptape/annotate.h>.
#pragma once

#include <link.h>

// Points the module's calls at the agent, if it has any. The module need not be relocated yet.
void annotations_connect(const struct dl_phdr_info *module);
