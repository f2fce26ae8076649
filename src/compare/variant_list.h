// What `compare` times for a case: its variants, or else all of its kernels.
#pragma once

#include "compare/paired_timing.h"
#include "input/variants.h"

// A plug-in may have more kernels than the input has variants.
enum { MOST_CONTENDERS = 4 * MOST_VARIANTS };

struct variant_list {
    int count;
    bool walks_kernels;
    bool has_plugins;
    struct gpu_use listing; // its fault may have kept kernels out of the list of variants
    struct variant variants[MOST_CONTENDERS];
    struct place {
        const struct annotation *annotation;
        char label[PATH_SIZE + 256]; // what sets it apart, as options or a kernel's name
        bool is_unjudged;            // the case's `expect` and --fail-on do not apply to it

    } places[MOST_CONTENDERS];
};

// The list of variants must be zeroed. False as for supervisor_run.
bool variant_list_make(struct variant_list *list, const struct suite_case *source, bool has_by,
                       bool runs, struct supervisor *supervisor, struct error *error);

// Holds a later library against the first one with the same other settings, if there is one.
void variant_list_choose_base(struct variant_list *list, int index);

// Whether the option differs only between precisions, whose names then stand for it in labels.
bool variant_list_follows_precision(const struct variant_list *list, enum option_id id);

// Adds the scalar reference for a problem that has a kernel, if that is timed.
void variant_list_add_scalar(struct variant_list *list, const struct problem *problem);

// The id of the case, with the settings that the variant varies.
void variant_list_print_id(struct text *id, const struct variant_list *list, int index, int repeat);

// What all variants have in common.
void variant_list_print_title(struct text *title, const struct variant_list *list,
                              const struct problem *problem, int repeat);
