// A failed primitive, and what the entries for known bugs ask about it.
#pragma once

#include "backend/backend.h"
#include "problem/signature.h"

struct suspect {
    const struct symptoms *symptoms;
    const struct problem *problem;
    const struct signature *signature;
    const struct argument *src, *dst; // src is NULL in some backward passes
};

// A kernel that reads the wrong memory may find anything there, and each time something else.
#define MISREAD "wrong nondeterministic old-dst-read"
// A post-op's operand or a scale that is misread can look like one that is dropped.
#define MISREAD_OPERAND MISREAD " mask-ignored attribute-ignored"
// Values that come from the wrong data or the wrong formula can fit any recomputed diagnosis.
#define ANY_VALUES MISREAD " hypothesis"
// A kernel that takes a tensor for a denser or a larger one also writes where it must not.
#define ANY_DAMAGE                                                                                 \
    ANY_VALUES " unwritten dirty-padding out-of-bounds input-modified crash late-crash"

struct deviation {
    const char *name;
    const char *op;     // NULL for any
    const char *kernel; // part of its name
    const char *kinds;  // of failure; see symptoms_are_among
    bool (*fits)(const struct suspect *suspect);
    int first_minor; // of the versions that have it
    int fixed_minor; // the first version without it, or 0 if none is known
};

// The name of the first of these entries that fits, or NULL.
const char *suspect_find(const struct suspect *suspect, const struct deviation *entries, int count);

bool suspect_is_op(const struct suspect *suspect, const char *name);
bool suspect_kernel_has(const struct suspect *suspect, const char *part);
bool suspect_has_post_op(const struct suspect *suspect, bool (*is_of_kind)(enum algorithm));
enum algorithm suspect_algorithm_of(const struct suspect *suspect, const struct argument *operand);

// Whether a binary or prelu post-op has such an operand, with more than one value.
bool suspect_has_operand(const struct suspect *suspect,
                         bool (*fits)(const struct suspect *, const struct argument *operand));

// Whether all wrong elements that the check has listed are at such positions.
bool suspect_is_wrong_only(const struct suspect *suspect,
                           bool (*fits)(const struct suspect *, const int64_t *position));

// Whether the argument has a tag such as "axb" by its letters. Kernels tell orders apart even where
// sizes of 1 make them equal.
bool suspect_has_tag(const struct argument *argument, const char *name);

// The strides of a tensor that has them or a plain tag. Rank 0 for any other.
struct shape suspect_strides_of(const struct argument *argument);

bool suspect_is_blocked(const struct argument *argument);
int64_t suspect_per_group(const struct suspect *suspect, int64_t channels);
int64_t suspect_floats_in_a_vector(const struct suspect *suspect);
bool suspect_is_compared(const struct suspect *suspect, const struct argument *operand);
bool suspect_is_per_channel(const struct suspect *suspect, const struct argument *operand);
bool suspect_is_partly_broadcast(const struct suspect *suspect, const struct argument *operand);
int64_t suspect_positions_of(const struct argument *image);
int64_t suspect_last_size_of(const struct argument *argument);
