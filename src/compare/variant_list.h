// What `compare` times for a case: its variants, or else all of its kernels.
#pragma once

#include "compare/paired_timing.h"
#include "input/variants.h"

struct variant_list {
    int count;
    bool walks_kernels;
    bool is_base_unjudged;  // the case's `expect` does not apply to the first variant
    struct gpu_use listing; // its fault may have kept kernels out of the list of variants
    struct variant variants[MOST_VARIANTS];
    struct place {
        const struct annotation *annotation;
        char label[PATH_SIZE + 256]; // what sets it apart, as options or a kernel's name

    } places[MOST_VARIANTS];
};

// The list of variants must be zeroed. False as for supervisor_run.
bool variant_list_make(struct variant_list *list, const struct suite_case *source, bool has_by,
                       struct supervisor *supervisor, struct error *error);

// The id of the case, with the settings that the variant varies.
void variant_list_print_id(struct text *id, const struct variant_list *list, int index, int repeat);

// What all variants have in common.
void variant_list_print_title(struct text *title, const struct variant_list *list,
                              const struct problem *problem, int repeat);
