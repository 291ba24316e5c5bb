// The files that export functions of the C library each find the originals during startup.
// agent.map lists the exports.
#pragma once

void hooks_resolve_malloc(void);
void hooks_resolve_exec(void);
void hooks_resolve_shell(void);
void hooks_resolve_threads(void);
void hooks_resolve_unmount(void);
