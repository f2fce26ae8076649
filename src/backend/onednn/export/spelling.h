// The values of oneDNN's parameters as C code, with the names that its headers have for them.
#pragma once

#include "backend/onednn/export/calls.h"
#include "base/text.h"

struct list_lengths {
    int64_t counted; // what the call's COUNT or LENGTH says
    int64_t spatial; // how many spatial dimensions its tensors have
};

// For any parameter but a handle, a list of them, or a logical tensor.
void spelling_add_value(struct text *code, const struct api *api, const struct parameter *parameter,
                        struct list_lengths lengths);

// A DNNL_ARG_ number.
void spelling_add_argument(struct text *code, int id);

// The initialiser of a strided logical tensor.
void spelling_add_logical(struct text *code, const struct api *api,
                          const dnnl_graph_logical_tensor_t *logical);
