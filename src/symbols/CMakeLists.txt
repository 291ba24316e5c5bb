pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(LZMA REQUIRED IMPORTED_TARGET liblzma)
# Only its header is needed here: the library is loaded when the user has named a server.
pkg_check_modules(DEBUGINFOD REQUIRED libdebuginfod)
find_library(IBERTY_LIBRARY iberty)
if(NOT IBERTY_LIBRARY)
  message(FATAL_ERROR "libiberty was not found. On Debian and Ubuntu, install libiberty-dev.")
endif()

heaptape_module(symbols
  SOURCES
    demangle.c range_index.c resymbolize.c tape_edit.c
    elf/debug_info.c elf/download.c elf/dwarf_image.c elf/dwarf_lines.c elf/dwarf_names.c
    elf/dwarf_scopes.c elf/dwarf_split.c elf/dwarf_store.c elf/elf_file.c elf/locate.c
    elf/module_probe.c elf/places.c elf/section.c elf/symbol_file.c elf/symbol_table.c
  USES
    heaptape_base heaptape_os heaptape_tape
    PkgConfig::LIBDW PkgConfig::DEFLATE PkgConfig::LZMA PkgConfig::ZSTD ZLIB::ZLIB
    ${IBERTY_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
