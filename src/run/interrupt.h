// Ctrl-C and other requests to stop, turned into something that a run can poll for.
#pragma once

#include <signal.h>

// From here on a closed pipe and a file that outgrows its limit are write errors, in workers too.
void interrupt_survive_writes(void);

// The same, and requests to stop are only noted, however often they come: `timeout` sends two.
// After one, a standard stream whose reader has stalled is cut off, so that the process can end.
void interrupt_catch(void);

// For a forked process, which is not to be woken by its parent's signals.
void interrupt_forget(void);

// Names one more descriptor to cut off in that way, or none with -1.
void interrupt_watch_output(int descriptor);

// The requests to stop: SIGINT, SIGTERM and SIGHUP.
sigset_t interrupt_signals(void);

// The first signal that was caught, or 0.
int interrupt_signal(void);

// Becomes readable when a signal is caught. -1 before interrupt_catch.
int interrupt_descriptor(void);
