// hold_file FILE COMMAND...: has the file open while the command runs, and then prints it.
#include <process.h>
#include <stdio.h>
#include <windows.h>

int main(int count, char **arguments) {
    if (count < 3)
        return 99;
    HANDLE file = CreateFileA(arguments[1], GENERIC_READ,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                              OPEN_EXISTING, 0, NULL);
    int status = (int)_spawnv(_P_WAIT, arguments[2], (const char *const *)arguments + 2);
    char text[64] = "";
    ReadFile(file, text, sizeof text - 1, &(DWORD){0}, NULL);
    fputs(text, stdout);
    return status;
}
