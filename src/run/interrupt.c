#include "run/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stddef.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"

// After an interrupt, outputs are looked at this often, and a reader has this long to take a byte.
enum { LOOK_EVERY_S = 1, STALLED_MS = 2000 };

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

// A handler can reach nothing else.
static volatile sig_atomic_t caught;
static volatile sig_atomic_t watched_output = -1;
static int wake_up[2] = {-1, -1};

static void note(int number) {
    if (caught)
        return;
    const int saved = errno;
    caught = number;
    // The pipe wakes the main thread even if another one got the signal.
    const ssize_t ignored = write(wake_up[1], "", 1);
    (void)ignored;
    alarm(LOOK_EVERY_S);
    errno = saved;
}

// A blocked write starts again after the handler, and then fails on the pipe without a reader that
// has taken its stream's place.
static void cut_off_stalled_outputs(UNUSED int number) {
    const int saved = errno;
    const int outputs[] = {STDOUT_FILENO, STDERR_FILENO, watched_output};
    for (int i = 0; i < COUNT_OF(outputs); i++) {
        int broken[2];
        if (outputs[i] >= 0 && poll(&(struct pollfd){outputs[i], POLLOUT, 0}, 1, STALLED_MS) == 0 &&
            pipe(broken) == 0) {
            dup2(broken[1], outputs[i]);
            close(broken[0]);
            close(broken[1]);
        }
    }
    alarm(LOOK_EVERY_S);
    errno = saved;
}

void interrupt_survive_writes(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

sigset_t interrupt_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    for (int i = 0; i < COUNT_OF(stop_signals); i++)
        sigaddset(&signals, stop_signals[i]);
    return signals;
}

void interrupt_catch(void) {
    if (pipe2(wake_up, O_CLOEXEC | O_NONBLOCK) != 0)
        return;
    struct sigaction action = {.sa_mask = interrupt_signals(), .sa_flags = SA_RESTART};
    action.sa_handler = cut_off_stalled_outputs;
    sigaction(SIGALRM, &action, NULL);
    action.sa_handler = note;
    for (int i = 0; i < COUNT_OF(stop_signals); i++) {
        struct sigaction before;
        sigaction(stop_signals[i], NULL, &before);
        if (stop_signals[i] != SIGHUP || before.sa_handler != SIG_IGN) // as nohup leaves it
            sigaction(stop_signals[i], &action, NULL);
    }
    interrupt_survive_writes();
}

void interrupt_forget(void) {
    wake_up[0] = wake_up[1] = -1;
}

void interrupt_watch_output(int descriptor) {
    watched_output = descriptor;
}

int interrupt_signal(void) {
    return caught;
}

int interrupt_descriptor(void) {
    return wake_up[0];
}
