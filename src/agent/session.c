#include "agent/session.h"

#include "agent/system.h"

SessionProcess session_process;
Session session;

void session_begin(WireHeader *header, const volatile char *single_threaded) {
    static const char unknown = 0;
    session.header = header;
    session.use_cycles = header->clock == WIRE_CLOCK_CYCLES;
    session.verify_stacks = header->verify_stacks != 0;
    session.record_mappings = header->record_mappings != 0;
    session.record_io = header->record_io != 0;
    session.sample_interval = header->sample_interval;
    session.single_threaded = single_threaded ? single_threaded : &unknown;
    session.recording = ++session.generation;
}

void session_end(void) {
    session.recording = 0;
    session_advance_epoch();
}

bool session_check(void) {
    // The end of one recording must not end the next, however late this thread acts on it.
    uint32_t generation = session.recording;
    if (generation != 0 &&
        (session.header->state != WIRE_RECORDING || system_collector_died(session.header)) &&
        atomic_compare_exchange_strong(&session.recording, &generation, 0))
        session_advance_epoch();
    return session.recording != 0;
}

void session_abandon(void) {
    uint32_t state = WIRE_RECORDING;
    atomic_compare_exchange_strong(&session.header->state, &state, WIRE_ABANDONED);
}

bool session_check_pulse(void) {
    enum {
        SUSPICIOUS_SILENCE = 2000000000, // nanoseconds
        NAP = 2000,                      // microseconds
        NAPS = 500
    };
    WireHeader *header = session.header;
    uint32_t heartbeat = header->heartbeat;
    uint64_t last_round = header->last_round;
    // The whole job may have been stopped, and the collector be about to go on as well.
    if (system_now() - last_round < SUSPICIOUS_SILENCE)
        return true;
    session_ring_doorbell();
    for (int naps = 0; naps < NAPS && header->heartbeat == heartbeat; naps++)
        system_wait(&header->heartbeat, heartbeat, NAP);
    if (header->heartbeat == heartbeat)
        session_abandon();
    return session_check();
}

void session_advance_epoch(void) {
    session_process.epoch = ++session.last_epoch;
}

void session_note_loss(uint32_t loss) {
    session.header->losses |= loss;
}

void session_ring_doorbell(void) {
    if (session.header->doorbell == 0 && atomic_exchange(&session.header->doorbell, 1) == 0)
        system_wake(&session.header->doorbell);
}

uint64_t session_slow_stamp(void) {
    return system_now() << WIRE_KIND_BITS;
}
