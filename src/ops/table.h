// The table of ops.
#pragma once

#include "problem/op.h"

int op_count(void);
const struct op *op_at(int index);

// The op with this name, or NULL. For another of benchdnn's drivers it is a row with only a name.
const struct op *op_find(const char *name);

// One of the ops that dnnprobe has, with an error that offers the valid names.
bool op_parse(const char *name, const struct op **op, struct error *error);

// The op for a primitive of a verbose log, in the same way.
const struct op *op_for_logged(const char *primitive);

// For a driver that dnnprobe lacks, the names of four options, each of which may be NULL: the types
// and the tags of its inputs, and then those of dst. NULL for any other op.
const char *const *op_missing_tensor_options(const struct op *op);
