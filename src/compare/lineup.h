// Who takes part when a case is compared: its rivals, or else all of its kernels.
#pragma once

#include "compare/contest.h"
#include "input/rivals.h"

struct lineup {
    int count;
    bool walks_kernels;
    bool is_base_unjudged;  // by what the case expects
    struct gpu_use listing; // its fault may have kept kernels out of the lineup
    struct contender contenders[MOST_CONTENDERS];
    struct place {
        const struct annotation *annotation;
        char label[PATH_SIZE + 256]; // what sets it apart, as options or a kernel's name

    } places[MOST_CONTENDERS];
};

// The lineup must be zeroed. False as for supervisor_run.
bool lineup_make(struct lineup *lineup, const struct suite_case *source, bool has_by,
                 struct supervisor *supervisor, struct error *error);

// The id of the case, with the settings that the contender varies.
void lineup_print_id(struct text *id, const struct lineup *lineup, int index, int repeat);

// What all contenders have in common.
void lineup_print_title(struct text *title, const struct lineup *lineup,
                        const struct problem *problem, int repeat);
