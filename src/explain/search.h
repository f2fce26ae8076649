// Finds the smallest changes that give a case a faster kernel, and measures them.
#pragma once

#include "base/words.h"
#include "compare/paired_timing.h"
#include "explain/changes.h"

enum { MOST_FIXES = 8 };

struct fix {
    char change[1024]; // the options and the descriptor that differ
    char summary[512];
    enum effect effect;
    int size; // how many changes it has
    struct variant variant;
    struct comparison comparison; // with the case as it is
};

// Zero-initialise it, and release it with search_free.
struct explanation {
    struct variant base; // set its problem
    struct declines declines;
    int fix_count;
    struct fix fixes[MOST_FIXES]; // those that change the result least come first
    struct words tried;           // the summaries of all single changes
    int combinations;             // of two or three changes that were offered to the library
    struct words rejected;        // changes that got another kernel, but no faster or no right one
    bool is_disturbed;            // the machine was too busy to time some change
};

// False as for supervisor_run.
bool search_explain(struct explanation *explanation, struct supervisor *supervisor,
                    struct error *error);
void search_free(struct explanation *explanation);
