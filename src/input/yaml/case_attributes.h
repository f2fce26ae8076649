// Scales, zero points and post-ops that a case file writes as maps and lists.
#pragma once

#include "input/yaml/yaml_tree.h"

static inline bool case_attributes_cover(enum option_id id) {
    return option_family(id) == OPTION_SCALES || id == OPTION_ZERO_POINTS || id == OPTION_POST_OPS;
}

// Adds the attribute string that a map or a list stands for. `is_swept` says that the node is one
// of several in a sweep. Errors go to the suite.
bool case_attributes_spell(enum option_id id, const struct node *node, bool is_swept,
                           struct text *text, struct suite *suite);

// For the schema: the keys of one tensor's scale or zero point, and of one post-op.
struct names case_attributes_quantization_keys(void);
struct names case_attributes_post_op_keys(void);
