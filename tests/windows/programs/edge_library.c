// A DLL that allocates at the very start and end of its life.
#include "site.h"

static void *for_detach, *for_callback;

SITE void in_dll_main(void) {
    held(HeapAlloc(GetProcessHeap(), 0, 111));
}

SITE void *until_the_end(void) {
    return held(HeapAlloc(GetProcessHeap(), 0, 222));
}

static void NTAPI on_thread(void *module, DWORD reason, void *reserved) {
    if (reason == DLL_PROCESS_DETACH)
        HeapFree(GetProcessHeap(), 0, for_callback);
}

__attribute__((section(".CRT$XLB"), used)) static PIMAGE_TLS_CALLBACK callback = on_thread;

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    if (reason == DLL_PROCESS_ATTACH) {
        in_dll_main();
        for_detach = until_the_end();
        for_callback = until_the_end();
    } else if (reason == DLL_PROCESS_DETACH) {
        HeapFree(GetProcessHeap(), 0, for_detach);
    }
    return TRUE;
}

__declspec(dllexport) HANDLE make_heap(void) {
    return HeapCreate(0, 0, 0);
}
