// sealed COMMAND_LINE: runs it so that no other process may copy its handles, as with one that is
// elevated.
#include <windows.h>

#include <sddl.h>

int main(int count, char **arguments) {
    SECURITY_ATTRIBUTES rights = {sizeof rights, NULL, FALSE};
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION made;
    if (count != 2 ||
        !ConvertStringSecurityDescriptorToSecurityDescriptorA(
            "D:(D;;0x40;;;WD)(A;;GA;;;WD)", SDDL_REVISION_1, &rights.lpSecurityDescriptor, NULL) ||
        !CreateProcessA(NULL, arguments[1], &rights, NULL, TRUE, 0, NULL, NULL, &startup, &made))
        return 98;
    if (OpenProcess(PROCESS_DUP_HANDLE, FALSE, made.dwProcessId))
        return 99;
    DWORD status;
    WaitForSingleObject(made.hProcess, INFINITE);
    GetExitCodeProcess(made.hProcess, &status);
    return (int)status;
}
