// Commands and result lines as people paste them. What stands around benchdnn's own arguments is
// dropped, and never run.
#pragma once

#include "base/words.h"

// Whether one word holds a whole command.
bool pasted_holds_command(const char *word);

// The same for a word of the command line, where it may be a file's name instead.
bool pasted_is_command(const char *word);

// Whether a line of a batch file is a command with something before its arguments.
bool pasted_has_prefix(const char *line);

// A command that someone typed, or a line in which benchdnn printed a case.
enum pasted_kind { PASTED_TYPED, PASTED_OUTPUT };

// Adds the arguments of each command in the text, and after each an empty word whose `line` is its
// kind. Variables that dnnprobe has a setting for come first, as that setting. `notes` get what was
// dropped or added.
void pasted_split(const char *text, struct words *arguments, struct words *notes);
