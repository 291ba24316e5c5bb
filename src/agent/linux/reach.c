#include "agent/linux/reach.h"

#include "agent/inline/survey.h"
#include "agent/linux/dynamic.h"

enum {
    MOST_LEVELS = 5,
    MOST_FUNCTIONS = 128
};

typedef struct {
    const struct dl_phdr_info *program;
    uintptr_t functions[MOST_FUNCTIONS];
    size_t count;
} Reached;

static bool is_data(const struct dl_phdr_info *program, uintptr_t address) {
    for (size_t index = 0; index < program->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &program->dlpi_phdr[index];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) &&
            address - program->dlpi_addr - segment->p_vaddr < segment->p_filesz)
            return address % sizeof address == 0;
    }
    return false;
}

// Where an instruction leads, directly or through a table of addresses; or 0.
static uintptr_t destination(const Reached *reached, uintptr_t at, const Instruction *instruction) {
    if (instruction->distance_size == 0)
        return 0;
    uintptr_t target = decode_target((const uint8_t *)at, instruction);
    if (decode_is_direct(instruction))
        return target;
    return is_data(reached->program, target) ? *(const uintptr_t *)target : 0;
}

static void add(Reached *reached, uintptr_t function) {
    for (size_t index = 0; index < reached->count; index++)
        if (reached->functions[index] == function)
            return;
    if (reached->count < MOST_FUNCTIONS &&
        dynamic_is_code(reached->program, (CodeRange){function, DECODE_LONGEST}))
        reached->functions[reached->count++] = function;
}

static bool calls_agent(Reached *reached, uintptr_t function) {
    Survey survey;
    if (!survey_function(function, 0, &survey))
        return false;
    CodeRange code = {function, survey.size};
    Instruction instruction;
    for (uintptr_t at = function;
         code_range_holds(&code, at) &&
         decode_instruction((const uint8_t *)at, DECODE_LONGEST, true, &instruction);
         at += instruction.length) {
        uintptr_t target = destination(reached, at, &instruction);
        if (code_range_holds(&calls_agent_code, target))
            return true;
        if (!code_range_holds(&code, target))
            add(reached, target);
    }
    return false;
}

bool reach_finds_agent(const struct dl_phdr_info *program, uintptr_t function) {
    Reached reached = {.program = program};
    add(&reached, function);
    size_t next = 0;
    for (int level = 0; level < MOST_LEVELS; level++)
        for (size_t end = reached.count; next < end; next++)
            if (calls_agent(&reached, reached.functions[next]))
                return true;
    return false;
}
