// benchdnn's arguments, and the batch files that they name, read one word at a time into a suite.
#pragma once

#include "input/sweep.h"

// Set what the first group needs and zero the rest. Release it with arguments_free.
struct arguments {
    struct suite *suite;
    struct sweep sweep;
    const struct op *first_op; // decides what options mean before a driver is named
    bool pinned[MAX_OPTIONS];  // options that later words may not change
    const char *case_file;     // that the words stand in, or NULL
    bool is_typed;             // the current word is a whole argument of the command line
    bool is_pasted;            // the words are those of one pasted command

    struct words verbatim;    // the options of a driver that dnnprobe lacks
    bool unused[MAX_OPTIONS]; // options given since the last problem, which none has used yet
    char stranded[400];       // the first word that set an unused option outside batch files
    bool has_output_scale;    // the scales are those of an --attr-oscale
    int problems;
    struct words batches; // every file read so far
    int depth;            // of includes
    int pasted_depth;     // the depth of includes at which the pasted command stood
    struct open_batch {
        const char *path, *identity;
    } open[DEEPEST_INCLUDE];
    struct echoes *echoes; // of the batch file that is being read, or NULL
    bool error_is_placed;  // it has its file, line and word
};

// Notes the first driver among words that are about to be read, and their settings, which may
// follow the problems that they are for.
void arguments_look_ahead(struct arguments *reader, const struct word *words, int count);

// The word may hold a whole pasted command, or have an old spelling.
bool arguments_read(struct arguments *reader, const char *word, struct error *error);

// Checks that there was a problem, and that every option had one to change.
bool arguments_end(const struct arguments *reader, struct error *error);

void arguments_free(struct arguments *reader);
