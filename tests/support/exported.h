// Exports a case to repro.c in the scratch folder, builds that with its own command, and runs it.
// `bug` is one of the wrapper's, or NULL for oneDNN itself.
#pragma once

#include "tool.h"

#define WRAPPED "--lib=\"$WRAPPER\" "

// A sanitized wrapper loads only into a sanitized program. That also checks the helpers.
#ifdef __SANITIZE_ADDRESS__
#define WRAPPER_FLAGS "-fsanitize=address,undefined"
#else
#define WRAPPER_FLAGS ""
#endif

enum { RIGHT, WRONG, REFUSED };

// False if the case is skipped.
bool exported_write(const char *bug, const char *arguments);

// The test fails on any warning.
void exported_build(const char *flags);

const struct tool_run *exported_run(const char *bug);

// The exit status that the result in the head comment calls for.
int exported_promise(void);

long exported_lines(void);

// `arguments` names the case in the message.
void assert_program_ends(const char *bug, int code, const char *arguments);

// Exports, builds and runs a case. Returns the exit status, or -1 if the case is skipped.
int assert_same_verdict(const char *arguments);
