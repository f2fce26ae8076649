// A logged call on its way to a case, and the steps from which an op makes its `from_log`.
#pragma once

#include "log/assumption.h"
#include "log/record.h"
#include "log/tensors.h"
#include "problem/op.h"

// Zero-initialise it, and release it with text_free of its line.
struct logged_call {
    struct text line;   // canonical, without settings
    char obstacle[320]; // why dnnprobe cannot run it, or empty; the line is then only skipped
    unsigned assumed;   // a bit for each enum assumption
};

struct translation {
    const struct log_record *record;
    struct logged_call *call;
    struct error *error;
    bool is_damaged; // a failure is the line's fault, and not a limit of dnnprobe's
    struct logged_tensors tensors;
    const struct logged_tensor *main[MAIN_COUNT]; // NULL where the op has none
    bool
        has_channels_first; // the weights' output channels are their first axis, and not their last
    struct problem problem; // starts at the op's defaults
};

// Fails a step because of the line. A step that fails with FAIL makes the call a skipped case.
#define DAMAGED(work, ...) ((work)->is_damaged = true, FAIL((work)->error, __VA_ARGS__))

void translation_assume(struct translation *work, enum assumption assumption);

// A copy of the value after "key:" in the auxiliary field. It is empty if it is not there.
struct auxiliary {
    char text[128];
};
struct auxiliary translation_auxiliary(const struct translation *work, const char *key);

// Sets one of the op's options, by its name.
bool translation_set(struct translation *work, const char *option, const char *value);
bool translation_set_direction(struct translation *work);
bool translation_set_algorithm(struct translation *work);

// Makes the logged tensor with this name, after `skipped` others like it, a main tensor.
bool translation_find(struct translation *work, enum main_tensor tensor, const char *name,
                      int skipped);

// Finds src and dst, which some versions call data, or leave out but for the first.
bool translation_find_unary(struct translation *work, const char *src, const char *dst);

// Finds src, wei and dst.
bool translation_find_product(struct translation *work);

// Reads a descriptor.
bool translation_set_descriptor(struct translation *work, const char *text);

// Reads the logged one, with at most two shapes. The main tensors must have been found.
bool translation_set_sizes(struct translation *work);

// Takes over a main tensor's type, and its layout unless that `is_left` to the library.
bool translation_take(struct translation *work, enum main_tensor tensor, bool is_left);

// Takes src and dst, for an op whose dst has the layout of its src.
bool translation_take_unary(struct translation *work);

// Takes src, the weights, dst and a bias. With `is_flattened`, the tags of src and the weights have
// more dimensions than the descriptor.
bool translation_take_product(struct translation *work, bool is_flattened);

#define COMPENSATION_OBSTACLE                                                                      \
    "a layout with compensation can only be had through 'any', as an op's weights"
