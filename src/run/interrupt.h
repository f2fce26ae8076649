// Ctrl-C and other requests to stop, turned into something that a run can poll for.
#pragma once

// From here on a closed pipe and a file that outgrows its limit are write errors, in workers too.
void interrupt_survive_writes(void);

// The same, and SIGINT, SIGTERM and SIGHUP are only noted.
void interrupt_catch(void);

// The signal that was caught, or 0.
int interrupt_signal(void);

// Becomes readable when a signal is caught. -1 before interrupt_catch.
int interrupt_descriptor(void);
