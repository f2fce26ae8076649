// The command that starts a worker: this program, or a launcher such as an emulator in front of it.
#pragma once

#include "base/words.h"

#define LAUNCHER_VARIABLE "DNNPROBE_LAUNCHER"

// Adds the launcher's words and this program's path. Without a launcher it adds nothing.
bool launcher_add_words(struct words *command, struct error *error);

// Fails, with the error for a process that ended in `cause` before it became a worker.
bool launcher_explain_failure(const char *cause, struct error *error);
