// The kinds of value that options have.
#pragma once

#include "problem/option.h"

extern const struct option_type option_choice; // an enum or int, by the row's `choices`
extern const struct option_type option_int;    // from `least` to `most`
extern const struct option_type option_int64;  // likewise
extern const struct option_type option_float;  // likewise
extern const struct option_type option_path;   // char[PATH_SIZE]
extern const struct option_type option_dtype;  // enum dtype
extern const struct option_type
    option_dtypes;                           // one type for all of the row's `tensors`, or one each
extern const struct option_type option_tags; // likewise
extern const struct option_type option_tag;  // struct tag
extern const struct option_type option_optional_tag; // the same, or undef
extern const struct option_type option_data_format;
extern const struct option_type option_strides;   // one list for each of the row's `tensors`
extern const struct option_type option_mask_pair; // int[2]
extern const struct option_type option_algorithm; // an enum algorithm from `least` to `most`
extern const struct option_type option_engine;    // struct engine, by the row's `choices`
extern const struct option_type option_fpmath;
extern const struct option_type option_context;     // an int: benchdnn's threading context
extern const struct option_type option_unsupported; // as option_text, and its case is skipped
extern const struct option_type option_text;        // a const char *, of any length
extern const struct option_type option_scales;
extern const struct option_type option_zero_points;
extern const struct option_type option_reductions;
extern const struct option_type option_dropout;
extern const struct option_type option_rounding;
extern const struct option_type option_encodings;
extern const struct option_type option_compensations;
extern const struct option_type option_post_ops;
extern const struct option_type option_kept_kernels;    // struct kernel_filter
extern const struct option_type option_skipped_kernels; // struct kernel_filter

extern const char *const option_truth_values[4];

// The parts of a row that say where its value is kept: in struct problem, or in an op's parameters.
#define PROBLEM_FIELD(kind, member)                                                                \
    .type = &option_##kind, .offset = offsetof(struct problem, member),                            \
    .size = sizeof(((struct problem *)0)->member)
#define PARAMS_FIELD(kind, params_type, member)                                                    \
    .type = &option_##kind,                                                                        \
    .offset = offsetof(struct problem, params) + offsetof(struct params_type, member),             \
    .size = sizeof(((struct params_type *)0)->member)

// The parts of a row for an option_choice.
#define OPTION_CHOICES(list) .choices = {list, sizeof(char *), COUNT_OF(list)}
#define OPTION_BOOLEAN OPTION_CHOICES(option_truth_values), .most = 2

// The bits of a row's `tensors`.
enum { TENSOR_SRC = 1 << MAIN_SRC, TENSOR_WEI = 1 << MAIN_WEI, TENSOR_DST = 1 << MAIN_DST };
