// Windows counts a thread's CPU time in ticks of its clock, about 16 ms each. So the samples of a
// running thread wait for that count to rise, and then share the rise.
#include "record/windows/sampling/account.h"

#include <inttypes.h>
#include <stdio.h>

// In nanoseconds.
enum {
    TICK = 16000000,
    MOST_OWED = 100000000 // CPU time that may wait for a sample, unless those are rare
};

static const char *const reasons[] = {"preempted", "sleep", "lock",  "disk", "network",
                                      "poll",      "pipe",  "child", "other"};

static void pay(Collector *collector, Account *account, uint64_t cpu) {
    if (account->cpu_lane == 0)
        account->cpu_lane =
            spans_lane(collector, (SpanLane){.table = TAPE_CPU, .thread = account->thread});
    for (uint32_t index = 0; index < account->unpaid_count; index++) {
        const AccountSample *sample = &account->unpaid[index];
        uint64_t share = (cpu - account->paid) / (account->unpaid_count - index);
        account->paid += share;
        spans_add(collector, TAPE_CPU,
                  (TapeSpan){.end = clock_time_of_steady(&collector->clock, sample->time),
                             .size = share,
                             .stack = sample->stack,
                             .thread = account->cpu_lane});
    }
    account->unpaid_count = 0;
}

static void owe(Account *account, uint64_t time, uint32_t stack) {
    if (account->unpaid_count < ACCOUNT_MOST_UNPAID)
        account->unpaid[account->unpaid_count++] = (AccountSample){time, stack};
}

// A thread that is never seen running spends its time in and around the calls that it waits in.
static void add_cpu(Collector *collector, Account *account, const Look *look, uint32_t stack) {
    uint64_t owed = look->cpu - account->paid;
    uint64_t patience = MAX_OF(MOST_OWED, UINT64_C(10000000000) / collector->options->cpu_rate);
    bool has_just_stopped = account->started && account->last.kind == LOOK_RUNS;
    while (look->kind == LOOK_WAITS && account->unpaid_count > 0 &&
           account->unpaid[account->unpaid_count - 1].stack == stack)
        account->unpaid_count--; // it was waiting there already
    if (look->kind == LOOK_RUNS)
        owe(account, look->time, account->last_running_stack = stack);
    else if (account->unpaid_count == 0 && look->kind == LOOK_THREAD_ENDS)
        owe(account, look->time, account->last_running_stack ? account->last_running_stack : stack);
    else if (account->unpaid_count == 0 && has_just_stopped && owed > 0)
        owe(account, account->last.time, account->last_stack);
    else if (account->unpaid_count == 0 && owed >= patience)
        owe(account, look->time, stack);
    if (owed > 0 && account->unpaid_count > 0)
        pay(collector, account, look->cpu);
}

// With the last look's stack and reason.
static void write_wait(Collector *collector, const Account *account, uint64_t end, uint64_t length,
                       uint64_t cpu_before) {
    char object[24] = "";
    if (account->last.object != 0)
        snprintf(object, sizeof object, "0x%" PRIx64, account->last.object);
    SpanLane lane = {.table = TAPE_BLOCKED,
                     .thread = account->thread,
                     .kind = spans_name(collector, reasons[account->last.reason]),
                     .object = spans_name(collector, object)};
    spans_add(collector, TAPE_BLOCKED,
              (TapeSpan){clock_time_of_steady(&collector->clock, end), length, length, cpu_before,
                         account->last_stack, spans_lane(collector, lane)});
}

// What a thread that seems to run does not get as CPU time, it spends off the processor. The last
// tick may be still to come.
static void add_idle_time(Collector *collector, Account *account, const Look *look) {
    const Look *last = &account->last;
    account->idle -= (int64_t)(look->cpu - last->cpu);
    account->idle += last->kind == LOOK_RUNS ? (int64_t)(look->since - last->since) : 0;
    account->idle = MAX_OF(account->idle, -MOST_OWED);
    if (last->kind == LOOK_RUNS && account->idle >= 2 * TICK) {
        write_wait(collector, account, look->since, (uint64_t)account->idle - TICK, 0);
        account->idle = TICK;
    }
}

static bool continues_wait(const Account *account, const Look *look, uint32_t stack) {
    const Look *last = &account->last;
    return look->kind == LOOK_WAITS && last->kind == LOOK_WAITS && stack == account->last_stack &&
           (look->object == last->object || look->object == 0 || last->object == 0);
}

static void add_waits(Collector *collector, Account *account, Look *look, uint32_t stack) {
    const Look *last = &account->last;
    if (account->started)
        add_idle_time(collector, account, look);
    if (continues_wait(account, look, stack)) {
        look->since = last->since;
        look->object = MAX_OF(look->object, last->object);
        return;
    }
    if (last->kind == LOOK_WAITS && look->since > last->since)
        write_wait(collector, account, look->since, look->since - last->since,
                   account->cpu_before_wait);
    if (look->kind == LOOK_WAITS) {
        account->cpu_before_wait = look->cpu - account->cpu_at_wait;
        account->cpu_at_wait = look->cpu;
    }
}

void account_add(Collector *collector, Account *account, const Look *look, uint32_t stack) {
    Look kept = *look;
    if (collector->options->cpu)
        add_cpu(collector, account, look,
                look->kind == LOOK_THREAD_ENDS && account->started ? account->last_stack : stack);
    if (collector->options->blocked)
        add_waits(collector, account, &kept, stack);
    account->started = true;
    account->last = kept;
    account->last_stack = stack;
}
