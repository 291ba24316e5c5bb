#include "record/asking.h"

bool asking_judge(const ControlReply *reply, uint32_t pid, Error *error) {
    if (reply->verdict == CONTROL_DONE)
        return true;
    if (reply->verdict == CONTROL_FAILED)
        return error_set(error, "%s", reply->text.message);
    if (reply->verdict == CONTROL_NOT_MINE)
        return error_set(error, "process %u, or its recording, has just ended.", pid);
    return error_set(error, "the heaptape that records %u is too old for this request.", pid);
}

bool asking_unanswered(uint32_t pid, Error *error) {
    return error_set(error,
                     "no recording of process %u has answered. A 'heaptape record' is "
                     "stopped or stuck.",
                     pid);
}

bool control_find(uint32_t pid, ControlLink *link, Error *error) {
    return asking_around(&(ControlRequest){.verb = CONTROL_FIND, .pid = pid}, link,
                         &(ControlReply){0}, error);
}

bool control_ask(const ControlRequest *request, int file, ControlReply *reply, Error *error) {
    ControlLink link;
    *reply = (ControlReply){.verdict = CONTROL_NOT_MINE};
    if (request->verb <= CONTROL_FIND)
        return asking_around(request, &link, reply, error) &&
               asking_judge(reply, request->pid, error);
    return control_find(request->pid, &link, error) &&
           control_ask_through(&link, request->verb, file, reply, error);
}
