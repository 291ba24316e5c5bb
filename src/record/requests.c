#include "record/requests.h"

#include "os/os.h"
#include "record/state.h"

static void reply_with_outcome(int asker, const SaveOutcome *outcome) {
    ControlReply reply = {.verdict = outcome->failure ? CONTROL_FAILED : CONTROL_DONE,
                          .time = outcome->time,
                          .bytes = outcome->bytes,
                          .pause = outcome->pause};
    const char *text = outcome->failure ? outcome->failure : outcome->path;
    error_set(&reply.text, "%s", text ? text : "");
    control_reply(asker, &reply);
}

static void tell_path(const Collector *collector, ControlReply *reply) {
    if (collector->options->ring_size != 0 || !collector->output->is_file) {
        reply->verdict = CONTROL_FAILED;
        error_set(&reply->text,
                  "samples, waits and calls can be followed only in a tape that grows in a file.%s",
                  collector->options->ring_size ? " For those of the ring, run 'heaptape save PID'."
                                                : "");
        return;
    }
    char *path = os_path_absolute(collector->output->path);
    error_set(&reply->text, "%s", path);
    free(path);
}

void requests_serve(void *context, const ControlRequest *request, int file, int asker) {
    Collector *collector = context;
    uint32_t pid = request->pid == os_process_id() ? 0 : request->pid, verb = request->verb;
    ControlReply reply = {
        .verdict = CONTROL_DONE, .is_about_recorder = pid == 0, .time = collector->clock.time};
    if (verb < CONTROL_MARK || verb > CONTROL_PATH) {
        reply.verdict = CONTROL_UNKNOWN;
    } else if (!collector_has(collector, pid)) {
        reply.verdict = pid == 0 ? CONTROL_FAILED : CONTROL_NOT_MINE;
        error_set(&reply.text, "that recording has no process yet.");
    } else if (verb == CONTROL_MARK) {
        collector_mark(collector, pid, request->label);
    } else if (verb == CONTROL_PATH) {
        tell_path(collector, &reply);
    } else if (verb == CONTROL_SAVE && collector->options->ring_size == 0) {
        reply.verdict = CONTROL_FAILED;
        error_set(&reply.text,
                  "the recording of %u has no ring. Record with --ring SIZE, or take 'heaptape "
                  "snapshot %u'.",
                  request->pid, request->pid);
    } else if (verb != CONTROL_FIND) {
        ExcerptKind kind = verb == CONTROL_SAVE   ? EXCERPT_RING
                           : verb == CONTROL_SUMS ? EXCERPT_SUMS
                                                  : EXCERPT_SNAPSHOT;
        collector_save(collector, &(SaveOrder){kind, pid, file, reply_with_outcome, asker});
        return;
    }
    if (file >= 0)
        os_file_close(file);
    control_reply(asker, &reply);
}
