// The struct that a plug-in's callbacks get, made from a case.
#pragma once

#include <dnnprobe/plugin.h>

#include "base/words.h"
#include "problem/description.h"
#include "tensor/layout.h"

// It points into itself and into the description, so neither may move.
struct call {
    struct dnnprobe_call shown;
    struct dnnprobe_tensor *tensors; // one for each argument of the signature
    struct dnnprobe_tensor **listed; // those that a kernel can find by name
    struct dnnprobe_parameter *parameters;
    const struct dnnprobe_parameter **parameter_list;
    struct dnnprobe_post_op post_ops[MAX_POST_OPS];
    const struct dnnprobe_post_op *post_op_list[MAX_POST_OPS];
    struct words post_op_texts;
};

// The tensors have no data yet. Release it with call_free.
void call_make(struct call *call, const struct problem *problem, const struct signature *signature,
               const struct description *description, const struct layout *layouts);
void call_free(struct call *call);

// Takes the strides that `setup` has left in the tensors. It fails if they cannot be used.
bool call_read_layouts(struct call *call, const struct signature *signature, struct layout *layouts,
                       struct error *error);

// Gives the argument at this place its data.
void call_bind(struct call *call, const struct signature *signature, int place, void *data);
