// The layouts of a plug-in's tensors: from the case where it fixes them, and otherwise from the
// kernel's claims.
#pragma once

#include "backend/plugin/claims.h"
#include "problem/outcome.h"

// Whether the kernel may choose the argument's layout.
bool layouts_is_free(const struct argument *argument);

// Whether the kernel gets the argument as a tensor with data.
bool layouts_has_buffer(const struct argument *argument);

// Fills a layout for each argument, and adds each word that the claims lack for them. It skips a
// case with a layout that strides cannot express.
bool layouts_choose(const struct claims *claims, const struct signature *signature,
                    struct layout *layouts, struct words *missing, struct outcome *outcome);

// Checks that each tensor that a claim of a layout names is one of the op's.
bool layouts_check_claims(const struct claims *claims, const struct op *op, struct error *error);

// The layout with these strides, which must be valid for the shape.
struct layout layouts_with_strides(const struct argument *argument, const struct shape *strides);
