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
extern const struct option_type option_data_format;
extern const struct option_type option_strides;   // one list for each of the row's `tensors`
extern const struct option_type option_mask_pair; // int[2]
extern const struct option_type option_algorithm; // an enum algorithm from `least` to `most`
extern const struct option_type option_engine;    // struct engine, by the row's `choices`
extern const struct option_type option_fpmath;
extern const struct option_type option_context;     // an int: benchdnn's threading context
extern const struct option_type option_unsupported; // char[NAME_SIZE], kept as it is
extern const struct option_type option_scales;
extern const struct option_type option_zero_points;
extern const struct option_type option_post_ops;
extern const struct option_type option_kept_kernels;    // struct kernel_filter
extern const struct option_type option_skipped_kernels; // struct kernel_filter
