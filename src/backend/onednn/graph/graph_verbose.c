// The library can be given a verbose level at any time, but not the flags that it started with. So
// on a CPU a copy of this process compiles, which also leaves the real compilation cold.
#include "backend/onednn/graph/graph_verbose.h"

#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/library_threads.h"
#include "base/output.h"

enum { LEVEL_OF_CREATION = 2, NO_LEVEL = -1 };

static void set_level(const struct device *device, int level) {
    any_function *set_verbose = api_find(&device->api, "dnnl_set_verbose");
    if (set_verbose && level != NO_LEVEL)
        ((__typeof__(dnnl_set_verbose) *)set_verbose)(level);
}

// The level that the library started with, unless it has flags.
static int starting_level(void) {
    const char *setting = getenv("ONEDNN_VERBOSE");
    setting = setting ? setting : getenv("DNNL_VERBOSE");
    if (!setting || !*setting || strcmp(setting, "none") == 0)
        return 0;
    return strchr("012", *setting) && !setting[1] ? *setting - '0' : NO_LEVEL;
}

static enum compilation compile(struct graph_plan *plan) {
    const bool is_compiled = graph_plan_compile(plan, &(struct outcome){0});
    fflush(stdout);
    return is_compiled ? COMPILATION_SUCCEEDED : COMPILATION_FAILED;
}

struct errand {
    struct graph_plan *plan;
    int threads;
};

static void *compile_and_exit(void *argument) {
    const struct errand *errand = argument;
    library_threads_set_count(errand->threads);
    // A worker that collects messages has started with flags that say more.
    if (!errand->plan->device->messages)
        set_level(errand->plan->device, LEVEL_OF_CREATION);
    _exit(compile(errand->plan) == COMPILATION_SUCCEEDED ? EXIT_SUCCESS : EXIT_FAILURE);
}

// OpenMP would wait for threads that the copy does not have, unless a new thread makes the calls.
// For TBB the calling thread must make them, since it is in the arena that has the case's threads.
static enum compilation compile_in_copy(struct graph_plan *plan, int file) {
    enum { EXIT_UNHEARD = 2 };
    struct errand errand = {plan, omp_get_max_threads()};
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        close(STDERR_FILENO);
        if (getppid() != parent || dup2(file, STDOUT_FILENO) < 0)
            _exit(EXIT_UNHEARD);
        if (library_threads_are_apart())
            compile_and_exit(&errand);
        else if (pthread_create(&thread, NULL, compile_and_exit, &errand) == 0)
            pthread_join(thread, NULL);
        _exit(EXIT_UNHEARD);
    }
    int status = 0;
    pid_t ended = child;
    while (child > 0 && (ended = waitpid(child, &status, 0)) < 0 && errno == EINTR) {
    }
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT)
        return COMPILATION_ABORTED;
    if (ended < 0 || !WIFEXITED(status) || WEXITSTATUS(status) >= EXIT_UNHEARD)
        return COMPILATION_UNHEARD;
    return WEXITSTATUS(status) == EXIT_SUCCESS ? COMPILATION_SUCCEEDED : COMPILATION_FAILED;
}

// With flags, it hears only what those print.
static enum compilation compile_here(struct graph_plan *plan, int file) {
    const int level = starting_level();
    const int output = dup(STDOUT_FILENO);
    enum compilation compilation = COMPILATION_UNHEARD;
    if (output >= 0 && dup2(file, STDOUT_FILENO) >= 0) {
        set_level(plan->device, level == NO_LEVEL ? NO_LEVEL : LEVEL_OF_CREATION);
        compilation = compile(plan);
        set_level(plan->device, level);
        dup2(output, STDOUT_FILENO);
    }
    if (output >= 0)
        close(output);
    return compilation;
}

enum compilation graph_verbose_compile(struct graph_plan *plan, struct text *lines) {
    const struct device *device = plan->device;
    FILE *file = output_open_scratch();
    if (!file)
        return COMPILATION_UNHEARD;
    fflush(stdout);
    // A GPU's driver does not survive a fork.
    const bool is_here = device->kind != dnnl_cpu;
    const enum compilation compilation =
        is_here ? compile_here(plan, fileno(file)) : compile_in_copy(plan, fileno(file));
    char *line = NULL;
    size_t size = 0;
    for (rewind(file); getline(&line, &size, file) > 0;) {
        text_add(lines, line);
        // The library prints its header only once, and the user's log needs it.
        if (is_here && starting_level() && strstr(line, ",info,"))
            fputs(line, stdout);
    }
    free(line);
    fclose(file);
    return compilation;
}
