// A DLL in Microsoft's dialect of C++. It needs no headers and no runtime, and is never run.
#define INLINED inline __attribute__((always_inline))
#define EXPORTED __declspec(dllexport) __declspec(noinline)

void *(*volatile obtain)(int);
void *volatile kept;

namespace depot {
template <typename Item, int COUNT> struct Crate {
    INLINED void fill(int extra) {
        kept = obtain(COUNT + extra); // fill allocates
        kept = obtain(extra);
    }
    EXPORTED Crate() {
        fill(1);
    }
    EXPORTED ~Crate() {
        fill(2);
    }
    EXPORTED int operator[](int index) {
        fill(index);
        return index;
    }
};

template <typename Item> struct Tag {};

INLINED void stack(Crate<char, 3> &crate, int count) {
    for (int index = 0; index < count; index++)
        crate.fill(index); // stack calls
}

namespace {
__declspec(noinline) void hidden(Crate<char, 3> &crate, int count) {
    stack(crate, count); // hidden calls
    kept = nullptr;
}
} // namespace

EXPORTED void load(int count) {
    Crate<char, 3> crate;
    hidden(crate, count);
    [&]() __attribute__((noinline)) {
        crate[count];
    }
    ();
}

template <typename... Items> EXPORTED void ship() {
    kept = obtain(sizeof...(Items));
    kept = nullptr;
}

template void ship<>();
template void ship<const wchar_t *, unsigned long long &, bool &&>();
template void ship<Tag<Tag<double>>, Tag<Tag<double>>, Crate<int, -70>>();
} // namespace depot

#define C_FUNCTION(convention, name, size)                                                         \
    extern "C" EXPORTED int convention name(int a, int b) {                                        \
        kept = obtain(size);                                                                       \
        return a + b;                                                                              \
    }

C_FUNCTION(__cdecl, by_cdecl, 1)
C_FUNCTION(__cdecl, _underscored, 2)
C_FUNCTION(__stdcall, by_stdcall, 3)
C_FUNCTION(__fastcall, by_fastcall, 4)
C_FUNCTION(__vectorcall, by_vectorcall, 5)
