// Telling which lines of a pasted command's output only repeat that command's cases.
#pragma once

#include "input/suite.h"

// For one pasted text, or for the pasted lines in a row in a batch file. Zero-initialise it, and
// release it with echoes_clear.
struct echoes {
    bool is_list;           // a batch file, in which result lines alone may repeat each other
    bool follows_command;   // a typed command has been read
    int counted;            // the suite's cases before this one have been looked at
    struct lookup unechoed; // how many typed cases of one kind no line has repeated yet
    struct lookup lines;    // 1 for the arguments of each line of output so far
};

// Whether a line of output, given as its arguments, is to be left out. It is if it repeats an
// earlier line, or has the sizes and data types of a typed case: benchdnn spells the other options
// in its own way.
bool echoes_has(struct echoes *echoes, const struct suite *suite, const struct word *words,
                int count);

// To be called when a command, or a line of output, has added the suite's cases from `first` on.
void echoes_note_command(struct echoes *echoes, const struct suite *suite, int first,
                         bool is_output);

// Forgets the commands and lines so far.
void echoes_clear(struct echoes *echoes);

// Whether a line that has no case starts as those do that benchdnn or the library prints.
bool echoes_is_remark(const char *line);
