// Users and their rights. Safe from any thread.
#pragma once

#include <stdbool.h>
#include <windows.h>

// Lets in only this process's user and the administrators, and inherits nothing.
// It is not to be freed. Gives NULL on failure.
PSECURITY_DESCRIPTOR security_private(void);

// Both handles need PROCESS_QUERY_LIMITED_INFORMATION. False if either user is out of sight.
bool security_same_user(HANDLE process, HANDLE other);

// Whether an impersonation token, or with NULL this thread, has an administrator's rights now.
bool security_is_administrator(HANDLE token);

// Lets an administrator open every user's processes.
void security_use_debug_privilege(void);
