#include "agent/windows/image.h"

#include "agent/annotations.h"
#include "agent/system.h"
#include "agent/windows/frames.h"
#include "agent/windows/locals.h"

#include <string.h>

#define ANNOTATION_SECTION ".htape"

enum {
    SIGNATURE_SIZE = 4,
    GUID_AND_AGE_SIZE = 20
};

static const void *part_of(uintptr_t base, uint32_t address, uint32_t size) {
    uint32_t limit = image_headers(base)->OptionalHeader.SizeOfImage;
    bool sound = address != 0 && size != 0 && address < limit && size <= limit - address &&
                 system_readable(base + address) && system_readable(base + address + size - 1);
    return sound ? (const void *)(base + address) : NULL;
}

const void *image_directory(uintptr_t base, unsigned number, size_t *size) {
    const IMAGE_OPTIONAL_HEADER *header = &image_headers(base)->OptionalHeader;
    if (header->Magic != IMAGE_NT_OPTIONAL_HDR_MAGIC || number >= header->NumberOfRvaAndSizes)
        return NULL;
    *size = header->DataDirectory[number].Size;
    return part_of(base, header->DataDirectory[number].VirtualAddress, (uint32_t)*size);
}

uintptr_t image_export(uintptr_t base, const char *name) {
    size_t size;
    const IMAGE_EXPORT_DIRECTORY *exports =
        image_directory(base, IMAGE_DIRECTORY_ENTRY_EXPORT, &size);
    for (DWORD index = 0; exports && index < exports->NumberOfNames; index++) {
        const DWORD *names = (const DWORD *)(base + exports->AddressOfNames);
        if (strcmp((const char *)(base + names[index]), name) != 0)
            continue;
        WORD number = ((const WORD *)(base + exports->AddressOfNameOrdinals))[index];
        uintptr_t function = base + ((const DWORD *)(base + exports->AddressOfFunctions))[number];
        return function - (uintptr_t)exports < size ? 0 : function;
    }
    return 0;
}

static void add_to_id(WireModule *module, const void *bytes, uint32_t size) {
    memcpy(module->build_id + module->build_id_size, bytes, size);
    module->build_id_size += size;
}

WireModule image_describe(uintptr_t base) {
    const IMAGE_NT_HEADERS *headers = image_headers(base);
    WireModule module = {base, base + headers->OptionalHeader.SizeOfImage, .bias = base};
    add_to_id(&module, "PE", 2);
    add_to_id(&module, &headers->FileHeader.TimeDateStamp, sizeof(DWORD));
    add_to_id(&module, &headers->OptionalHeader.SizeOfImage, sizeof(DWORD));
    size_t size;
    const IMAGE_DEBUG_DIRECTORY *entries =
        image_directory(base, IMAGE_DIRECTORY_ENTRY_DEBUG, &size);
    for (size_t index = 0; entries && index < size / sizeof *entries; index++) {
        const char *record =
            part_of(base, entries[index].AddressOfRawData, SIGNATURE_SIZE + GUID_AND_AGE_SIZE);
        if (entries[index].Type == IMAGE_DEBUG_TYPE_CODEVIEW && record &&
            strncmp(record, "RSDS", SIGNATURE_SIZE) == 0) {
            add_to_id(&module, record + SIGNATURE_SIZE, GUID_AND_AGE_SIZE);
            break;
        }
    }
    return module;
}

typedef struct {
    unsigned what;
    const char *name;
    const void *block;
} Annotation;

static void send_annotation(uintptr_t argument, size_t size, const uintptr_t *frame) {
    const Annotation *annotation = (const Annotation *)argument;
    annotations_send(annotation->what, annotation->name, annotation->block, size, frame);
}

static void on_annotation(unsigned what, const char *name, const void *block, size_t size) {
    WindowsLocal *local = locals_find();
    if (local->in_agent)
        return;
    DWORD last_error = locals_enter_agent(local);
    frames_call((uintptr_t) & (Annotation){what, name, block}, size, send_annotation);
    locals_leave_agent(local, last_error);
}

// The section has a pointer for each source file, and perhaps padding, which may be written too.
void image_connect_annotations(uintptr_t base) {
    const IMAGE_NT_HEADERS *headers = image_headers(base);
    const IMAGE_SECTION_HEADER *section = IMAGE_FIRST_SECTION(headers);
    for (size_t left = headers->FileHeader.NumberOfSections; left > 0; left--, section++) {
        if (strncmp((const char *)section->Name, ANNOTATION_SECTION, sizeof section->Name) != 0 ||
            !(section->Characteristics & IMAGE_SCN_MEM_WRITE))
            continue;
        AnnotationHook *volatile *hooks = (AnnotationHook *volatile *)part_of(
            base, section->VirtualAddress, section->Misc.VirtualSize);
        for (size_t index = 0; hooks && index < section->Misc.VirtualSize / sizeof *hooks; index++)
            hooks[index] = on_annotation;
    }
}
