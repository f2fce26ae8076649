#include "run/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

#include "base/memory.h"

// A handler can reach nothing else.
static volatile sig_atomic_t caught;
static int wake_up[2] = {-1, -1};

static void note(int number) {
    const int saved = errno;
    caught = number;
    // The pipe wakes the main thread even if another one got the signal.
    const ssize_t ignored = write(wake_up[1], "", 1);
    (void)ignored;
    errno = saved;
}

void interrupt_survive_writes(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void interrupt_catch(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    if (pipe2(wake_up, O_CLOEXEC | O_NONBLOCK) != 0)
        return;
    // A second signal is not caught, in case the first finds the output blocked.
    const struct sigaction action = {.sa_handler = note,
                                     .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN) // as nohup leaves it
            sigaction(numbers[i], &action, NULL);
    }
    interrupt_survive_writes();
}

int interrupt_signal(void) {
    return caught;
}

int interrupt_descriptor(void) {
    return wake_up[0];
}
