// Parts of an op's `describe` that several ops share.
#pragma once

#include "problem/description.h"

// For an op on images, whose plain case has a height and a width.
void describe_images(const struct problem *problem, const struct signature *signature,
                     struct description *description);

// The same for one that slides a window over them.
void describe_window(const struct problem *problem, const struct signature *signature,
                     struct description *description);

// For an op whose plain case has two dimensions.
void describe_matrices(const struct problem *problem, const struct signature *signature,
                       struct description *description);
