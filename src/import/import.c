#include "import/import.h"

Tape *import_open(const char *path, const Progress *progress, Error *error) {
    return tape_open(path, progress, error);
}
