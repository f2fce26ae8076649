#include "run/job_process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "problem/op.h"
#include "run/interrupt.h"
#include "run/isolation.h"

struct child {
    int socket;
    struct job_rules rules;
    struct supervisor supervisor;
    struct problem problem;
    struct job_reply reply;
};

static bool send_line(int socket, const char *line) {
    const size_t length = strlen(line);
    return protocol_send_with_line(socket, &length, sizeof length, line);
}

// NULL if the other side is gone.
static char *receive_line(int socket) {
    size_t length = 0;
    if (!protocol_receive(socket, &length, sizeof length))
        return NULL;
    char *line = memory_new(length + 1, 1);
    if (protocol_receive(socket, line, length))
        return line;
    free(line);
    return NULL;
}

// One case may read the files that another writes, and what a library prints belongs to its case.
// The check of a user's scratchpad needs free cores, so that its two threads do run at once.
bool job_process_takes(const struct problem *problem) {
    const struct settings *settings = &problem->settings;
    const bool has_second_thread =
        problem_checks(problem) &&
        (problem->scratchpad == SCRATCHPAD_USER || settings->modifier == PARALLEL_MODIFIER);
    return !problem_times(problem) && !has_second_thread && !settings->save_folder[0] &&
           !settings->save_packed[0] && !settings->load_packed[0] &&
           !settings->environment.verbosity && !getenv("ONEDNN_VERBOSE") && !getenv("DNNL_VERBOSE");
}

// A worker has each tensor twice. As much again is left for the library and the reference.
static double estimate_bytes(const struct problem *problem) {
    struct signature signature = {0};
    op_declare(problem, &signature, &(struct error){""});
    const double bytes =
        4 * (signature_bytes(&signature, false) + signature_bytes(&signature, true)) +
        2 * signature.inner_bytes;
    signature_free(&signature);
    return bytes;
}

static enum job_ending run_case(struct child *child, const char *line, struct words *lines) {
    struct problem *problem = &child->problem;
    struct result *result = &child->reply.result;
    suite_get_line(line, problem);
    if (!job_process_takes(problem))
        return JOB_HANDED_BACK;
    if (estimate_bytes(problem) > child->rules.memory_share)
        return JOB_NEEDS_MEMORY;
    const struct device_info *device =
        supervisor_run(&child->supervisor, problem, line, result, &(struct error){""});
    if (!device || result->outcome.skip == SKIP_MEMORY)
        return JOB_NEEDS_MEMORY;
    child->reply.device = *device;
    if (child->rules.finds_causes)
        isolation_find_causes(&child->supervisor, problem, result, lines);
    else if (outcome_is_failure(result->outcome.status))
        words_add_all(lines,
                      supervisor_history(&child->supervisor, &problem->settings.environment));
    return JOB_RAN;
}

static bool serve_case(struct child *child) {
    struct words lines = {0};
    char *line = receive_line(child->socket);
    if (!line)
        return false;
    child->reply.ending = run_case(child, line, &lines);
    child->reply.line_count = lines.count;
    bool ok = protocol_send(child->socket, &child->reply, sizeof child->reply);
    for (int i = 0; ok && i < lines.count; i++)
        ok = send_line(child->socket, lines.items[i].text);
    words_free(&lines);
    free(line);
    return ok;
}

static _Noreturn void serve(int socket, struct job_rules rules, pid_t parent) {
    struct child *child = memory_new(1, sizeof *child);
    child->socket = socket;
    child->rules = rules;
    child->supervisor.shares_cores = true;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "dnnprobe-job");
    while (getppid() == parent && serve_case(child)) {
    }
    supervisor_stop(&child->supervisor);
    _exit(EXIT_SUCCESS);
}

// The child keeps the requests to stop blocked, since its parent stops it.
bool job_process_start(struct job_process *process, struct job_rules rules) {
    const sigset_t stops = interrupt_signals();
    const pid_t parent = getpid();
    sigset_t before;
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    fflush(stdout);
    pthread_sigmask(SIG_BLOCK, &stops, &before);
    const pid_t pid = fork();
    if (pid == 0) {
        interrupt_forget();
        serve(sockets[1], rules, parent);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(sockets[1]);
    if (pid < 0)
        close(sockets[0]);
    *process = pid < 0 ? (struct job_process){0} : (struct job_process){pid, sockets[0]};
    return pid > 0;
}

void job_process_send(const struct job_process *process, const char *line) {
    send_line(process->socket, line);
}

bool job_process_receive(const struct job_process *process, struct job_reply *reply,
                         struct words *lines) {
    bool ok = protocol_receive(process->socket, reply, sizeof *reply);
    for (int i = 0; ok && i < reply->line_count; i++) {
        char *line = receive_line(process->socket);
        ok = line;
        if (line)
            words_add(lines, line, 0);
        free(line);
    }
    return ok;
}

void job_process_stop(struct job_process *process, bool is_busy) {
    if (!process->pid)
        return;
    if (is_busy)
        kill(process->pid, SIGKILL);
    shutdown(process->socket, SHUT_RDWR);
    while (waitpid(process->pid, NULL, 0) < 0 && errno == EINTR) {
    }
    close(process->socket);
    *process = (struct job_process){0};
}
