#include "run/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/architecture.h"
#include "base/bulk.h"
#include "base/library_threads.h"
#include "base/memory_limits.h"
#include "base/openmp.h"
#include "input/suite.h"
#include "problem/option.h"
#include "ref/aarch64_allowances.h"
#include "run/perform.h"
#include "run/protocol.h"
#include "run/record.h"

struct worker {
    struct opening opening;
    struct library library;
    struct problem problem;
    struct request request;
    struct held_case held;
    struct survey reply; // most requests get only its result
};

static void perform(void *context) {
    struct worker *worker = context;
    const struct request *request = &worker->request;
    struct result *result = &worker->reply.result;
    if (request->kind == REQUEST_TURN && request->verifies) {
        perform_verify(&worker->held, result);
    } else if (request->kind == REQUEST_TURN) {
        perform_turn(&worker->held, request->turn_ms, request->limits, result);
    } else if (request->kind == REQUEST_RUN) {
        perform_case(worker->library, &worker->problem, request->only_median, result);
    } else if (request->kind == REQUEST_SURVEY) {
        perform_survey(worker->library, &worker->problem, request->kernels, &worker->reply);
    } else if (request->kind == REQUEST_RECORD) {
        record_case(worker->library, &worker->problem, request->transcript, result);
    } else if (request->kind == REQUEST_EXECUTE_ONCE) {
        single_execution_check(worker->library, &worker->problem, request->execution, result);
    } else {
        // It is about to be stopped between turns. A stopped process in the supervisor's group
        // would get that whole group hung up if the shell that started it went away.
        setpgid(0, 0);
        perform_hold(worker->library, &worker->problem, request->kind == REQUEST_HOLD_SCALAR,
                     &worker->held, result);
    }
}

static bool take_case(struct worker *worker, const char *line) {
    struct error error;
    perform_release(worker->held.trial);
    worker->held.trial = NULL;
    if (!suite_parse_line(line, &worker->problem, &error)) {
        worker->reply = (struct survey){0};
        return outcome_end(&worker->reply.result.outcome, STATUS_INVALID_ARGUMENTS, "%s",
                           error.message);
    }
    if (worker->request.precision)
        worker->problem.settings.precision = worker->request.precision;
    // As in benchdnn, neither the line nor the id shows this effect of --mode-modifier=P.
    if (worker->problem.settings.modifier == PARALLEL_MODIFIER)
        worker->problem.scratchpad = SCRATCHPAD_USER;
    worker->library.backend = backend_for_problem(&worker->opening, &worker->problem);
    worker->library.omitted_conditions = worker->request.omitted_conditions;
    worker->library.skips_diagnosis = worker->request.skips_diagnosis;
    return true;
}

static bool serve_request(struct worker *worker) {
    if (!protocol_receive(WORKER_SOCKET, &worker->request, sizeof worker->request))
        return false;
    const struct request request = worker->request;
    if (request.kind == REQUEST_LIST) {
        struct listed_kernel listed;
        plugin_list_kernel(worker->opening.device, request.kernels, &listed);
        return protocol_send(WORKER_SOCKET, &listed, protocol_reply_size(request.kind));
    }
    char *line = memory_new(request.length + 1, 1);
    const bool received = protocol_receive(WORKER_SOCKET, line, request.length);
    if (received && (request.kind == REQUEST_TURN || take_case(worker, line)))
        library_threads_enclose(worker->problem.creation_threads, perform, worker);
    // What the library printed comes before the supervisor's line on the case.
    fflush(stdout);
    const bool sent =
        received && protocol_send(WORKER_SOCKET, &worker->reply, protocol_reply_size(request.kind));
    while (worker->reply.result.check.spoiled_memory)
        pause(); // until the supervisor kills this process
    free(line);
    return sent;
}

// Handlers can reach nothing else.
static struct watch *watch;

static void end_without_memory(void) {
    atomic_store(&watch->is_out_of_memory, true);
    _exit(EXIT_FAILURE);
}

// OpenBLAS exits when it gets no buffer, and OpenMP when it gets no stack for a thread.
static void look_into_exit(int status, UNUSED void *context) {
    if (status == EXIT_FAILURE && memory_is_nearly_exhausted())
        end_without_memory();
}

// Ties this process's life to the supervisor's.
static bool attach(void) {
    struct ucred supervisor;
    socklen_t size = sizeof supervisor;
    if (getsockopt(WORKER_SOCKET, SOL_SOCKET, SO_PEERCRED, &supervisor, &size) != 0)
        return false;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "dnnprobe-worker");
    signal(SIGTTOU, SIG_IGN);
    fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC);
    fcntl(WORKER_WATCH, F_SETFD, FD_CLOEXEC);
    return getppid() == supervisor.pid;
}

bool worker_serve(void) {
    struct environment environment;
    if (!attach() || !protocol_receive(WORKER_SOCKET, &environment, sizeof environment))
        return false;
    watch = mmap(NULL, sizeof *watch, PROT_READ | PROT_WRITE, MAP_SHARED, WORKER_WATCH, 0);
    if (watch == MAP_FAILED)
        return false;
    watch_set(watch, ACTIVITY_LOADING);
    memory_on_exhaustion(end_without_memory);
    on_exit(look_into_exit, NULL);
    bulk_keep_freed();
    // A plug-in or a GPU gets the same verdicts on every host.
    if (environment.plugin[0] || environment.engine.kind != ENGINE_CPU)
        aarch64_allowances_apply(false);
    if (strcmp(openmp_vendor(), "GNU") != 0)
        openmp_unbind_thread();

    struct worker *worker = memory_new(1, sizeof *worker);
    struct opening *opening = &worker->opening;
    struct greeting greeting = {0};
    greeting.ready =
        architecture_limit_vectors(option_isa_name(environment.isa), &greeting.error) &&
        backend_open(&environment, opening, &greeting.error);
    greeting.info = opening->info;
    worker->library =
        (struct library){opening->backend, opening->device, watch, opening->info.is_remote};
    fflush(stdout);
    if (protocol_send(WORKER_SOCKET, &greeting, sizeof greeting) && greeting.ready) {
        while (serve_request(worker)) {
        }
        perform_release(worker->held.trial);
    }
    if (opening->device)
        opening->backend->close(opening->device);
    free(worker);
    return true;
}
