#include "os/windows/security.h"

#include "base/memory.h"

#include <sddl.h>
#include <stdatomic.h>

typedef union {
    TOKEN_USER token;
    char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} User;

static bool find_user(HANDLE process, User *user) {
    HANDLE token;
    DWORD size;
    if (!OpenProcessToken(process, TOKEN_QUERY, &token))
        return false;
    bool found = GetTokenInformation(token, TokenUser, user, sizeof *user, &size);
    CloseHandle(token);
    return found;
}

static PSECURITY_DESCRIPTOR describe_private(void) {
    User user;
    char *name;
    if (!find_user(GetCurrentProcess(), &user) ||
        !ConvertSidToStringSidA(user.token.User.Sid, &name))
        return NULL;
    char *text = memory_format("D:P(A;;GA;;;%s)(A;;GA;;;BA)", name);
    PSECURITY_DESCRIPTOR made = NULL;
    ConvertStringSecurityDescriptorToSecurityDescriptorA(text, SDDL_REVISION_1, &made, NULL);
    free(text);
    LocalFree(name);
    return made;
}

PSECURITY_DESCRIPTOR security_private(void) {
    static _Atomic(PSECURITY_DESCRIPTOR) kept;
    if (!kept) {
        PSECURITY_DESCRIPTOR made = describe_private(), none = NULL;
        if (!atomic_compare_exchange_strong(&kept, &none, made))
            LocalFree(made);
    }
    return kept;
}

bool security_same_user(HANDLE process, HANDLE other) {
    User one, two;
    return find_user(process, &one) && find_user(other, &two) &&
           EqualSid(one.token.User.Sid, two.token.User.Sid);
}

bool security_is_administrator(HANDLE token) {
    DWORD group[SECURITY_MAX_SID_SIZE / sizeof(DWORD)], size = sizeof group;
    BOOL is_member;
    return CreateWellKnownSid(WinBuiltinAdministratorsSid, NULL, group, &size) &&
           CheckTokenMembership(token, group, &is_member) && is_member;
}

void security_use_debug_privilege(void) {
    HANDLE token;
    TOKEN_PRIVILEGES wanted = {1, {{.Attributes = SE_PRIVILEGE_ENABLED}}};
    if (LookupPrivilegeValueW(NULL, L"SeDebugPrivilege", &wanted.Privileges[0].Luid) &&
        OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token)) {
        AdjustTokenPrivileges(token, FALSE, &wanted, 0, NULL, NULL);
        CloseHandle(token);
    }
}
