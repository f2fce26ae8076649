// A worker process as its supervisor sees it: started, waited on with a time limit, and stopped.
#pragma once

#include <sys/types.h>

#include "base/watch.h"
#include "run/protocol.h"

struct process {
    pid_t pid; // 0 if there is none
    int socket;
    struct watch *watch;
    bool is_frozen;
    bool is_passive;               // its idle threads sleep almost at once
    int64_t looked_ns, delayed_ns; // when process_is_crowded last looked, and what it saw
};

enum reply { REPLY_RECEIVED, REPLY_DIED, REPLY_LATE, REPLY_INTERRUPTED };

// Starts a worker with the environment's variables set.
bool process_start(struct process *process, const struct environment *environment, bool is_passive,
                   struct error *error);

// Whether the worker has of late spent much of its time waiting for a core, while its idle threads
// spin. False if the user has chosen how they wait.
bool process_is_crowded(struct process *process);

// Waits for a message. It is late once one call into the library has taken `call_limit_s`, or the
// worker's own work between two calls has taken `own_limit_s`. Suspended time does not count.
enum reply process_await(struct process *process, void *message, size_t size, double call_limit_s,
                         double own_limit_s);

// Stops an idle worker, whose threads would otherwise spin for a while, and lets it go on.
void process_freeze(struct process *process);
void process_thaw(struct process *process);

// What a worker was doing when it was stopped, and how it ended.
struct ending {
    enum activity activity;
    unsigned conditions; // of a checked execution
    int pass, round;     // of the data that it had loaded
    bool is_out_of_memory;
    char kernel[128];
    char cause[96]; // such as "SIGSEGV (Segmentation fault)"
};

// Kills the worker if it still lives, and waits for it.
struct ending process_kill(struct process *process);

// Lets an idle worker end by itself, which runs the library's exit handlers.
void process_finish(struct process *process);

// From now on, what a new worker writes to standard error is dropped, such as the last words of a
// library that aborts.
void process_silence_workers(void);
