// A copy of the supervisor in a process of its own, which checks cases in its own workers.
//
//     parent: the line's length, the line      child: struct job_reply, its lines
#pragma once

#include "run/supervisor.h"

struct job_rules {
    double memory_share; // a case that may need more bytes is handed back
    // For a failure, the reply's lines are the causes that isolation_find_causes gives. Otherwise
    // they are its worker's history.
    bool finds_causes;
};

enum job_ending {
    JOB_HANDED_BACK,  // the case must run in its turn, with no other beside it
    JOB_NEEDS_MEMORY, // the same, and with the memory that the other workers hold
    JOB_RAN,
};

struct job_reply {
    enum job_ending ending;
    struct result result;
    struct device_info device;
    int line_count;
};

struct job_process {
    pid_t pid; // 0 if there is none
    int socket;
};

// Whether a case may run out of its turn, beside others.
bool job_process_takes(const struct problem *problem);

// False if the system refuses a process.
bool job_process_start(struct job_process *process, struct job_rules rules);

// A process that has gone shows when its reply is due.
void job_process_send(const struct job_process *process, const char *line);
bool job_process_receive(const struct job_process *process, struct job_reply *reply,
                         struct words *lines);

// One that is busy is killed, and its workers with it.
void job_process_stop(struct job_process *process, bool is_busy);
