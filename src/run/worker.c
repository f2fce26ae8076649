#include "run/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "input/suite.h"
#include "run/perform.h"
#include "run/protocol.h"

static bool serve_case(struct library library, struct problem *problem) {
    size_t length = 0;
    if (!protocol_receive(WORKER_SOCKET, &length, sizeof length))
        return false;
    char *line = memory_new(length + 1, 1);
    struct result result = {0};
    struct error error;
    const bool received = protocol_receive(WORKER_SOCKET, line, length);
    if (received && suite_parse_line(line, problem, &error))
        perform_case(library, problem, &result);
    else if (received)
        outcome_end(&result.outcome, STATUS_INVALID_ARGUMENTS, "%s", error.message);
    // What the library printed comes before the supervisor's line on the case.
    fflush(stdout);
    const bool sent = received && protocol_send(WORKER_SOCKET, &result, sizeof result);
    while (result.finding.spoiled_memory)
        pause(); // until the supervisor kills this process
    free(line);
    return sent;
}

// Ties this process's life to the supervisor's, which alone answers Ctrl-C.
static bool attach(void) {
    struct ucred supervisor;
    socklen_t size = sizeof supervisor;
    if (getsockopt(WORKER_SOCKET, SOL_SOCKET, SO_PEERCRED, &supervisor, &size) != 0)
        return false;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "dnnprobe-worker");
    signal(SIGINT, SIG_IGN);
    fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC);
    return getppid() == supervisor.pid;
}

bool worker_serve(void) {
    struct environment environment;
    if (!attach() || !protocol_receive(WORKER_SOCKET, &environment, sizeof environment))
        return false;
    struct watch *watch =
        mmap(NULL, sizeof *watch, PROT_READ | PROT_WRITE, MAP_SHARED, WORKER_WATCH, 0);
    if (watch == MAP_FAILED)
        return false;
    memory_keep_freed();

    struct library library = {backend_for(&environment), NULL, watch};
    struct greeting greeting = {0};
    library.device = library.backend->open(&environment, &greeting.info, &greeting.error);
    greeting.ready = library.device != NULL;
    fflush(stdout);
    if (protocol_send(WORKER_SOCKET, &greeting, sizeof greeting) && greeting.ready) {
        struct problem *problem = memory_new(1, sizeof *problem);
        while (serve_case(library, problem)) {
        }
        free(problem);
    }
    if (library.device)
        library.backend->close(library.device);
    return true;
}
