// The parts of a random case that several ops have. Each adds its words to the dice's line.
#pragma once

#include "data/dice.h"
#include "tensor/tag.h"

// The value of a common scale. It is only returned.
const char *random_scale(struct dice *dice);

// The number of dimensions of a tensor that may have any, from `least` for wide dice.
int random_rank(struct dice *dice, int least);

// One of the `usual` tags, or for wide dice perhaps any order or blocking of `rank` dimensions. It
// is only returned, and lasts as a pick does.
const char *random_tag(struct dice *dice, int rank, const char *usual);

// Any order of `rank` dimensions, without blocks. It is only returned.
struct tag random_order(struct dice *dice, int rank);

// The size of a minibatch. Wide dice also give 0, and enough for many threads.
int random_minibatch(struct dice *dice);

// Adds NAME:common:VALUE or NAME:MASK after `*lead`, or nothing. `masks` may be NULL.
void random_entry(struct dice *dice, const char **lead, const char *name, const char *masks,
                  const char *value);

// `sum_forms` are the spellings of sum that the types allow. With NULL there is neither sum nor
// prelu.
void random_post_ops(struct dice *dice, int rank, const char *sum_forms);

// Adds one binary post-op, without the option's name.
void random_binary_post_op(struct dice *dice, int rank);

// Perhaps post-ops, but only functions and binary ones.
void random_plain_post_ops(struct dice *dice, int rank);

// Perhaps a common scale each for src and dst.
void random_common_scales(struct dice *dice);

struct random_types {
    bool is_int8;
    const char *sum_forms;
};

// The types of src, weights, dst and perhaps a bias.
struct random_types random_product_types(struct dice *dice, bool has_bias);

// Filters that reach kernels other than the library's first choice. Wide dice leave that to `fuzz`.
void random_kernel_choice(struct dice *dice);

// The spatial sizes of a window descriptor.
void random_window(struct dice *dice, int axes, int pointwise);

// A list of sizes, and after it a broadcast of that if `twice`.
void random_shapes(struct dice *dice, int rank, bool twice);
