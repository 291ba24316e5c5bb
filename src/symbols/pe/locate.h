// Finds a Windows module and its PDB. A file of another build is never taken.
#pragma once

#include "symbols/pe/pe_file.h"

typedef struct {
    PeFile *module; // NULL if it was not found, like `pdb`
    Pdb *pdb;
    int module_descriptor, pdb_descriptor;
    bool saw_another_module;
    char *remark; // why there is no PDB, if one was passed over or a download failed; or NULL
} PeFiles;

PeFiles pe_locate(const SymbolSource *source, const PeIdentity *identity,
                  const SymbolSearch *search);
void pe_files_close(PeFiles *files);
