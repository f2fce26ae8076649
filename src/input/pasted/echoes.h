// Telling which lines of a pasted command's output only repeat that command's cases.
#pragma once

#include "input/suite.h"

// For one pasted text. Zero-initialise it, set `counted` to the suite's count, and release it with
// echoes_free.
struct echoes {
    int counted;            // the suite's cases before this one have been looked at
    bool follows_command;   // a typed command has been read
    struct lookup unechoed; // by driver and sizes: the typed cases that no line has repeated yet
    struct lookup lines;    // 1 for the arguments of each line of output so far
};

// Whether a line of output, given as its arguments, is to be left out. It is if it repeats an
// earlier line, or has the sizes of a typed case: benchdnn spells the options in its own way.
bool echoes_has(struct echoes *echoes, const struct suite *suite, const struct word *words,
                int count);

// To be called when a command, or a line of output, has added its cases.
void echoes_note_command(struct echoes *echoes, const struct suite *suite, bool is_output);

void echoes_free(struct echoes *echoes);
