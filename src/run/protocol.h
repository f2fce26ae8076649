// What a supervisor and its worker say to each other. Both are the same executable, so messages
// are plain structs.
//
//     supervisor: struct environment          worker: struct greeting
//     supervisor: a length, a canonical line  worker: struct result       (any number of times)
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "backend/backend.h"

// The first argument that makes the executable a worker, and the descriptors that it inherits.
#define WORKER_ARGUMENT "--internal-worker"
enum { WORKER_SOCKET = 3, WORKER_WATCH = 4 };

struct greeting {
    bool ready;
    struct error error;
    struct device_info info;
};

// Both block until all bytes are through. False if the other side is gone.
bool protocol_send(int socket, const void *data, size_t size);
bool protocol_receive(int socket, void *data, size_t size);
