// What the ops with any number of inputs share: a layout for each input, and a dst that may be left
// wholly to the library.
#pragma once

#include "data/dice.h"
#include "log/translation.h"
#include "problem/editor.h"

enum { MOST_INPUTS = 1024, MOST_DISTINCT_TAGS = 16 };

// Layouts: one for all inputs, or one each. The parameters of such an op start with this.
struct input_tags {
    int count;
    uint8_t of_input[MOST_INPUTS]; // a place in `distinct`
    struct tag distinct[MOST_DISTINCT_TAGS];
};

extern const struct option inputs_tags_option, inputs_dst_tag_option;

// Checks that an option lists one of its `things` for all inputs, or one each.
bool inputs_check_list(const char *option, const char *things, int listed, int inputs,
                       struct error *error);

// Adds the next of `count` inputs. They come first in the signature, so that each has its own
// number as its place.
bool inputs_declare_next(const struct problem *problem, struct signature *signature, int count,
                         enum dtype dtype, const struct shape *shape, struct error *error);

// Adds dst, which has the first input's type if it is left to the library.
bool inputs_declare_dst(const struct problem *problem, struct signature *signature,
                        const struct shape *shape, struct error *error);

// Drops a --ddt that has no effect. `first` is the type of the first input.
void inputs_normalize(struct problem *problem, enum dtype first, struct error *warning);

// Takes the layouts of `count` logged inputs, and dst. Their types go to `dtypes`, unless it is
// NULL.
bool inputs_from_log(struct translation *work, int count, uint8_t *dtypes);

// For `simplify`: takes an input out of the list of layouts.
void inputs_drop_tag(struct problem *problem, int input);

// Offers `explain` each of the inputs' layouts for all tensors.
void inputs_suggest_one_layout(struct editor *editor);

// Adds dst's options and the layouts of `count` inputs to a random case. `type` is the first
// input's, and `types` are the others that dst may have.
void inputs_random_layouts(struct dice *dice, int rank, int count, const char *type,
                           const char *types);

// Tells a plug-in the number of inputs, and the type that dst has whatever --ddt says.
void inputs_describe(const struct signature *signature, int count, struct description *description);
