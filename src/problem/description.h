// A case in the terms of a plug-in: the parameters that its kernel is told, and the features that
// it must have claimed. Their names and values are part of the plug-in interface.
#pragma once

#include "problem/signature.h"

struct parameter {
    const char *name;
    char *text;
    int count;
    double *numbers;
};

enum feature_need {
    FEATURE_ABSENT, // the case lacks it, which suits every kernel
    FEATURE_USUAL,  // it suits a kernel that says nothing of this feature
    FEATURE_CLAIMED // it suits only a kernel that claims it
};

// An attribute has a feature for each of its parts, such as each post-op.
struct feature {
    const char *name;
    char *value; // empty for one that is only there or not
    enum feature_need need;
};

// Release it with description_free.
struct description {
    int parameter_count, feature_count;
    struct parameter *parameters;
    struct feature *features;
    // A bit for each enum quantized whose scales, and whose zero points, the op's formula has.
    unsigned scaled, shifted;
    const char *undefined; // what the case has that has no agreed meaning, or NULL
};

// Every case of an op has features of the same names.
void description_make(const struct problem *problem, const struct signature *signature,
                      struct description *description);
void description_free(struct description *description);

// Whether the option only chooses layouts, which a kernel learns from its tensors' strides.
bool description_is_layout_option(const char *name);

// Writes a part of the option's value as its feature has it: a scale or zero point without its
// value, which the kernel reads from a tensor. Before a type, a * stands in its place.
void description_spell_part(struct text *value, const char *option, const char *part);

// The rest is for an op's `describe`.

void description_add_numbers(struct description *description, const char *name,
                             const double *numbers, int count);

static inline void description_add_number(struct description *description, const char *name,
                                          double number) {
    description_add_numbers(description, name, &number, 1);
}

void description_add_text(struct description *description, const char *name, const char *text);

void description_add_feature(struct description *description, const char *name, bool is_present);

// Adds a feature that has a value, which is never empty.
void description_add_value(struct description *description, const char *name, const char *value,
                           enum feature_need need);

// Changes the need of a feature that every op has, or that an option has given.
void description_set_need(struct description *description, const char *name,
                          enum feature_need need);

// For an option whose value is not the one in effect: gives its parameter and its feature that one.
void description_restate(struct description *description, const char *name, const char *value,
                         enum feature_need need);

// For an option that changes nothing of what a kernel computes in this case.
static inline void description_waive(struct description *description, const char *name) {
    description_set_need(description, name, FEATURE_ABSENT);
}

// Makes any other rank than this one need a claim.
void description_set_usual_rank(struct description *description, int rank);

// What `undefined` says of an element-wise function with these parameters, or NULL.
const char *description_check_function(enum algorithm algorithm, float alpha, float beta);
