// What a supervisor and its worker say to each other. Both are the same executable, so messages
// are plain structs.
//
//     supervisor: struct environment          worker: struct greeting
//     supervisor: struct request, its line    worker: struct result, survey or listed_kernel
//     (repeated)
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "backend/plugin/listing.h"
#include "run/result.h"
#include "run/single_execution.h"

// The first argument that makes the executable a worker, and the descriptors that it inherits.
#define WORKER_ARGUMENT "--internal-worker"
enum { WORKER_SOCKET = 3, WORKER_WATCH = 4 };

enum request_kind {
    REQUEST_RUN,          // take the case through its mode
    REQUEST_HOLD,         // the same, but in place of timing it, keep it for turns
    REQUEST_HOLD_SCALAR,  // keep the scalar reference for turns
    REQUEST_TURN,         // time what is kept, briefly; there is no line
    REQUEST_SURVEY,       // list the kernels, and build none
    REQUEST_LIST,         // describe the plug-in's kernel at `kernels`; there is no line
    REQUEST_RECORD,       // write the calls that describe the case to a file, and build nothing
    REQUEST_EXECUTE_ONCE, // check only the request's `execution`
};

struct request {
    enum request_kind kind;
    int kernels; // the most that a survey lists
    double turn_ms;
    struct arithmetic limits; // that a turn's data stays inside
    size_t length;            // of the line
    bool only_median;         // for a run: the least time is of no interest, whatever the mode
    char transcript[64];      // the path that a recording goes to
    struct single_execution execution;
    unsigned omitted_conditions; // that its check leaves out
    enum precision precision;    // which its line lacks
    bool skips_diagnosis;        // for a run: only its status is of interest
    bool verifies; // for a turn: in place of timing, check a plug-in's kernel after its last
};

static inline size_t protocol_reply_size(enum request_kind kind) {
    return kind == REQUEST_LIST     ? sizeof(struct listed_kernel)
           : kind == REQUEST_SURVEY ? sizeof(struct survey)
                                    : sizeof(struct result);
}

struct greeting {
    bool ready;
    struct error error;
    struct device_info info;
};

// Both block until all bytes are through. False if the other side is gone.
bool protocol_send(int socket, const void *data, size_t size);
bool protocol_receive(int socket, void *data, size_t size);

// Sends both in one piece, so that the receiver wakes only once.
bool protocol_send_with_line(int socket, const void *head, size_t size, const char *line);
