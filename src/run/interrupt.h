// Ctrl-C and other requests to stop, turned into something that a run can poll for.
#pragma once

// From here on SIGINT, SIGTERM and SIGHUP are only noted, and a closed pipe is a write error.
void interrupt_catch(void);

// The signal that was caught, or 0.
int interrupt_signal(void);

// Becomes readable when a signal is caught. -1 before interrupt_catch.
int interrupt_descriptor(void);
