// An input is a tape. The time at which it says that it was started chooses the command.
#include "fuzz.h"

#include "base/memory.h"
#include "tape/chunk.h"

static const struct {
    const Command *command;
    const char *arguments;
} uses[] = {
    {&report_command, "input"},
    {&report_command, "input --format json"},
    {&report_command, "input --leaked --group-by process,thread,stack"},
    {&report_command, "input --at peak --invert"},
    {&report_command, "input --from 1ms --to 5ms --group-by type,module,heap,tag --format csv"},
    {&report_command, "input --type AIFO,AOFI --from 1ms --stack a --group-by size"},
    {&report_command, "input --lifetime ..1s --group-by lifetime"},
    {&report_command, "input --rows --group-by stack --size 8.."},
    {&report_command, "input --rows --sort lifetime --format json"},
    {&report_command, "input --table vm --focus a --flat"},
    {&report_command, "input --table vm"},
    {&report_command, "input --table cpu"},
    {&report_command, "input --table blocked"},
    {&report_command, "input --table blocked --group-by reason,lock,waker,waker_stack"},
    {&report_command, "input --table blocked --format json"},
    {&report_command, "input --table io"},
    {&report_command, "input --table io --rows"},
    {&diff_command, "input input"},
    {&diff_command, "input --from 1ms --to end --group-by stack"},
    {&check_command, "input --max-peak 1K --max-leaked 1 --baseline input --max-growth 5%"},
    {&export_command, "input -o - --format heaptrack"},
    {&export_command, "input -o - --format massif"},
    {&export_command, "input -o - --format pprof"},
    {&export_command, "input -o - --format pprof --table cpu"},
    {&export_command, "input -o - --format folded"},
    {&export_command, "input -o - --format svg"},
    {&export_command, "input -o - --format html"}};

void fuzz_one(const uint8_t *bytes, size_t size) {
    uint32_t version;
    uint64_t started = 0;
    tape_header_decode(bytes, MIN_OF(size, TAPE_HEADER_SIZE), &version, &started);
    fuzz_offer("input", bytes, size);
    fuzz_run(uses[started % COUNT_OF(uses)].command->run, uses[started % COUNT_OF(uses)].arguments);
}
