// The tensors that a user provides: a folder with a .npy file for each, and packed weights.
#pragma once

#include "input/suite.h"
#include "problem/arithmetic.h"
#include "problem/signature.h"
#include "tensor/packed_file.h"
#include "tensor/tensor.h"

// Reads the file of each argument that has one into its allocated tensor, and marks it in `given`.
// The file of an output is what the user expects there. If the files are originals, all inputs are
// made of them instead, within `limits`.
bool data_folder_read(const struct problem *problem, const struct signature *signature,
                      struct arithmetic limits, struct tensor *tensors, bool *given,
                      struct error *error);

// The originals of a case with a --precision, still without values: see data/originals.h. NULL also
// if its --data has tensors that are quantised already.
struct originals *data_folder_find_originals(const struct problem *problem,
                                             const struct signature *signature);

// Reads those that have a file, and generates the others.
bool data_folder_read_originals(struct originals *originals, struct error *error);

struct npy_view {
    char path[PATH_SIZE + 64];
    size_t offset;
    struct tag order;
};

// Whether the argument has a file that a kernel can read as it lies.
bool data_folder_find_view(const struct problem *problem, const struct argument *argument,
                           struct npy_view *view);

// Reads the file of --load-packed, and checks that it has the case's weights. Release it in any
// case.
bool data_folder_read_packed(const struct problem *problem, const struct signature *signature,
                             struct packed_file *file, struct error *error);

// Checks that the folder's files fit the case, and warns of those that it does not use.
bool data_folder_check(const struct problem *problem, const struct signature *signature,
                       struct suite *suite, struct error *error);
