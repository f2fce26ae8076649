#include "run/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/openmp.h"
#include "base/words.h"
#include "problem/option.h"
#include "run/interrupt.h"
#include "run/launcher.h"

enum { POLL_MS = 50, FINISH_MS = 3000, STOP_NOTICE_MS = 5000 };

// 0 unless the variable starts with a positive number.
static int read_count(const char *name) {
    const char *value = getenv(name);
    return value ? (int)number_max(0, number_min(strtol(value, NULL, 10), INT_MAX)) : 0;
}

// What OMP_THREAD_LIMIT leaves of OpenMP's default number of threads. 0 if there is no limit.
static int limited_threads(void) {
    cpu_set_t cores;
    int wanted = read_count("OMP_NUM_THREADS");
    if (!wanted)
        wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : INT_MAX;
    return (int)number_min(wanted, read_count("OMP_THREAD_LIMIT"));
}

// oneDNN splits its work among the threads that it asks for, and leaves the share of any that
// OpenMP withholds unwritten. So a worker gets no variable that lets OpenMP do that.
static bool withholds_threads(const char *variable) {
    // GNU's runtime also reads the names with _ALL. "s" is short for "serial".
    static const char *const starts[] = {
        "OMP_THREAD_LIMIT=",
        "OMP_THREAD_LIMIT_ALL=",
        "OMP_DYNAMIC=",
        "OMP_DYNAMIC_ALL=",
        "OMP_MAX_ACTIVE_LEVELS=0",
        "OMP_MAX_ACTIVE_LEVELS_ALL=0",
        "KMP_DEVICE_THREAD_LIMIT=",
        "KMP_ALL_THREADS=",
        "KMP_LIBRARY=s",
        "KMP_LIBRARY=S",
    };
    for (int i = 0; i < COUNT_OF(starts); i++) {
        if (text_starts_with(variable, starts[i]))
            return true;
    }
    return false;
}

// What the user preloads stays in front, as a sanitizer's runtime must.
static void add_preload(const char *path, struct words *variables) {
    const char *given = getenv("LD_PRELOAD");
    struct text variable = {0};
    text_printf(&variable, "LD_PRELOAD=%s %s", given ? given : "", path);
    words_add(variables, variable.data, 0);
    text_free(&variable);
}

static void set_variables(const struct environment *environment, bool is_passive,
                          struct words *variables) {
    char variable[128];
    // For a library under test that brings OpenBLAS along before the reference asks for it.
    words_add(variables, "OPENBLAS_NUM_THREADS=1", 0);
    if (environment->preload[0])
        add_preload(environment->preload, variables);
    if (is_passive) {
        words_add(variables, "GOMP_SPINCOUNT=300", 0);
        words_add(variables, "KMP_BLOCKTIME=0", 0);
    }
    const int threads = environment->threads ? environment->threads : limited_threads();
    if (threads) {
        text_format(variable, sizeof variable, "OMP_NUM_THREADS=%d", threads);
        words_add(variables, variable, 0);
    }
    if (environment->isa) {
        text_format(variable, sizeof variable, "ONEDNN_MAX_CPU_ISA=%s",
                    option_isa_name(environment->isa));
        words_add(variables, variable, 0);
    }
    if (environment->isa_hints) {
        text_format(variable, sizeof variable, "ONEDNN_CPU_ISA_HINTS=%s",
                    option_isa_hints_name(environment->isa_hints));
        words_add(variables, variable, 0);
    }
    if (environment->primitive_cache) {
        text_format(variable, sizeof variable, "ONEDNN_PRIMITIVE_CACHE_CAPACITY=%d",
                    environment->primitive_cache);
        words_add(variables, variable, 0);
    }
    if (environment->verbosity) {
        text_format(variable, sizeof variable, "ONEDNN_VERBOSE=%s",
                    option_verbosity_name(environment->verbosity));
        words_add(variables, variable, 0);
    }
    const int ours = variables->count;
    for (char **inherited = environ; *inherited; inherited++) {
        bool replaced = false;
        for (int i = 0; i < ours; i++)
            replaced = replaced || strncmp(*inherited, variables->items[i].text,
                                           strcspn(variables->items[i].text, "=") + 1) == 0;
        if (!replaced && !withholds_threads(*inherited))
            words_add(variables, *inherited, 0);
    }
}

static bool silences_workers;

void process_silence_workers(void) {
    silences_workers = true;
}

// A list that ends with NULL, and borrows the words' text.
static char **list_of(const struct words *words) {
    char **list = memory_new((size_t)words->count + 1, sizeof *list);
    for (int i = 0; i < words->count; i++)
        list[i] = words->items[i].text;
    return list;
}

// Returns 0 or an error number. Both descriptors must be above WORKER_WATCH.
static int spawn(const struct environment *environment, const struct words *launch, int socket,
                 int watch, struct process *process) {
    struct words variables = {0};
    openmp_unbind_thread(); // a worker inherits this thread's cores
    set_variables(environment, process->is_passive, &variables);
    char **list = list_of(&variables);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, WORKER_SOCKET);
    posix_spawn_file_actions_adddup2(&actions, watch, WORKER_WATCH);
    if (silences_workers)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    // Slurm, systemd and `timeout` signal a whole job. A worker that died of it would look crashed.
    const sigset_t blocked = interrupt_signals();
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    struct words command = {0};
    words_add_all(&command, launch);
    if (!launch->count)
        words_add(&command, "dnnprobe", 0);
    words_add(&command, WORKER_ARGUMENT, 0);
    char **arguments = list_of(&command);
    // This path names the running executable even if a build has replaced its file.
    const char *program = launch->count ? arguments[0] : "/proc/self/exe";
    const int cause = posix_spawnp(&process->pid, program, &actions, &attributes, arguments, list);
    free(arguments);
    words_free(&command);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(list);
    words_free(&variables);
    return cause;
}

static int move_above_inherited(int descriptor) {
    if (descriptor < 0)
        return descriptor;
    const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, WORKER_WATCH + 1);
    close(descriptor);
    return moved;
}

static struct watch *map_watch(int descriptor) {
    if (descriptor < 0 || ftruncate(descriptor, sizeof(struct watch)) != 0)
        return NULL;
    void *watch =
        mmap(NULL, sizeof(struct watch), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return watch == MAP_FAILED ? NULL : watch;
}

static void release(struct process *process) {
    if (process->watch)
        munmap(process->watch, sizeof *process->watch);
    close(process->socket);
    *process = (struct process){0};
}

static bool start(struct process *process, const struct environment *environment,
                  const struct words *launch, bool is_passive, struct error *error) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return FAIL(error, "cannot start a worker process: %s", strerror(errno));
    const int theirs = move_above_inherited(sockets[1]);
    const int memory = move_above_inherited(memfd_create("dnnprobe-watch", MFD_CLOEXEC));
    *process = (struct process){.socket = sockets[0],
                                .watch = map_watch(memory),
                                .is_passive = is_passive,
                                .looked_ns = clock_now_ns()};
    int cause = errno ? errno : EIO;
    if (process->watch && theirs >= 0) {
        watch_set(process->watch, ACTIVITY_OWN_WORK);
        cause = spawn(environment, launch, theirs, memory, process);
    }
    if (theirs >= 0)
        close(theirs);
    if (memory >= 0)
        close(memory);
    if (cause) {
        release(process);
        if (launch->count)
            return FAIL(error, "cannot start %.200s, which " LAUNCHER_VARIABLE " names: %s",
                        launch->items[0].text, strerror(cause));
        return FAIL(error, "cannot start a worker process: %s", strerror(cause));
    }
    protocol_send(process->socket, environment, sizeof *environment);
    return true;
}

bool process_start(struct process *process, const struct environment *environment, bool is_passive,
                   struct error *error) {
    struct words launch = {0};
    const bool ok = launcher_add_words(&launch, error) &&
                    start(process, environment, &launch, is_passive, error);
    words_free(&launch);
    return ok;
}

static bool is_stopped(const struct process *process) {
    siginfo_t change = {0};
    return waitid(P_PID, (id_t)process->pid, &change, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           change.si_pid != 0;
}

// How long a worker has been at its current activity. Time that it or the whole job spent
// suspended, as after SIGSTOP or Ctrl-Z, does not count, so the time is added up poll by poll.
struct stopwatch {
    int64_t activity_since_ns;
    double running_ms;
    int stopped_polls;
};

static void count_poll(struct stopwatch *stopwatch, const struct process *process) {
    const int64_t since = atomic_load(&process->watch->since_ns);
    if (since != stopwatch->activity_since_ns)
        *stopwatch = (struct stopwatch){since};
    else if (!is_stopped(process))
        stopwatch->running_ms += POLL_MS;
    else if (++stopwatch->stopped_polls == STOP_NOTICE_MS / POLL_MS)
        fprintf(stderr, "dnnprobe: the worker is stopped; 'kill -CONT %ld' lets the run go on\n",
                (long)process->pid);
}

enum reply process_await(struct process *process, void *message, size_t size, double call_limit_s,
                         double own_limit_s) {
    struct pollfd waiting[] = {{process->socket, POLLIN, 0}, {interrupt_descriptor(), POLLIN, 0}};
    struct stopwatch stopwatch = {0};
    for (size_t done = 0; done < size;) {
        const int ready = poll(waiting, COUNT_OF(waiting), POLL_MS);
        if (interrupt_signal())
            return REPLY_INTERRUPTED;
        if (ready > 0 && waiting[0].revents) {
            const ssize_t count = recv(process->socket, (char *)message + done, size - done, 0);
            if (count == 0 || (count < 0 && errno != EINTR))
                return REPLY_DIED;
            done += count > 0 ? (size_t)count : 0;
            continue;
        }
        const bool own = atomic_load(&process->watch->activity) == ACTIVITY_OWN_WORK;
        count_poll(&stopwatch, process);
        if (stopwatch.running_ms >= 1000 * (own ? own_limit_s : call_limit_s))
            return REPLY_LATE;
    }
    return REPLY_RECEIVED;
}

bool process_is_crowded(struct process *process) {
    enum { WINDOW_MS = 200 };
    const double elapsed_ms = clock_ms_since(process->looked_ns);
    char path[64];
    char line[128];
    if (process->is_passive || elapsed_ms < WINDOW_MS || getenv("OMP_WAIT_POLICY") ||
        getenv("GOMP_SPINCOUNT") || getenv("KMP_BLOCKTIME"))
        return false;
    // The second figure is the time that the main thread was ready, but not running.
    text_format(path, sizeof path, "/proc/%ld/schedstat", (long)process->pid);
    const int64_t before = process->delayed_ns;
    if (file_find_line(path, "", line, sizeof line) && strchr(line, ' '))
        process->delayed_ns = strtoll(strchr(line, ' '), NULL, 10);
    process->looked_ns = clock_now_ns();
    return (double)(process->delayed_ns - before) * 1e-6 > 0.35 * elapsed_ms;
}

void process_freeze(struct process *process) {
    siginfo_t change;
    if (process->is_frozen || kill(process->pid, SIGSTOP) != 0)
        return;
    process->is_frozen = true;
    // This leaves a worker that has died to whoever asks how it did.
    while (waitid(P_PID, (id_t)process->pid, &change, WSTOPPED | WEXITED | WNOWAIT) != 0 &&
           errno == EINTR) {
    }
}

void process_thaw(struct process *process) {
    if (process->is_frozen)
        kill(process->pid, SIGCONT);
    process->is_frozen = false;
}

static const char *signal_name(int number) {
    switch (number) {
    case SIGSEGV: return "SIGSEGV";
    case SIGBUS: return "SIGBUS";
    case SIGABRT: return "SIGABRT";
    case SIGILL: return "SIGILL";
    case SIGFPE: return "SIGFPE";
    case SIGKILL: return "SIGKILL, perhaps for want of memory,";
    default: return strsignal(number);
    }
}

struct ending process_kill(struct process *process) {
    int status = 0;
    kill(process->pid, SIGKILL);
    while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR) {
    }
    struct ending ending = {.activity = (enum activity)atomic_load(&process->watch->activity),
                            .conditions = atomic_load(&process->watch->conditions),
                            .pass = atomic_load(&process->watch->pass),
                            .round = atomic_load(&process->watch->round),
                            .is_out_of_memory = atomic_load(&process->watch->is_out_of_memory)};
    text_format(ending.kernel, sizeof ending.kernel, "%.*s", (int)sizeof ending.kernel - 1,
                process->watch->kernel);
    if (WIFSIGNALED(status))
        text_copy(ending.cause, sizeof ending.cause, signal_name(WTERMSIG(status)));
    else
        text_format(ending.cause, sizeof ending.cause, "exit with status %d", WEXITSTATUS(status));
    release(process);
    return ending;
}

void process_finish(struct process *process) {
    process_thaw(process);
    // The socket hangs up when the worker has gone.
    shutdown(process->socket, SHUT_WR);
    struct pollfd waiting = {process->socket, POLLIN, 0};
    poll(&waiting, 1, FINISH_MS);
    process_kill(process);
}
