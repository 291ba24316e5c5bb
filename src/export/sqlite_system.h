#pragma once

// Lets a draft be removed while SQLite has it open. Call it before opening a database.
void sqlite_system_prepare(void);
