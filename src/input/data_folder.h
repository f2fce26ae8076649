// --data: a folder with one .npy file for each tensor that the user provides.
#pragma once

#include "input/suite.h"
#include "problem/signature.h"
#include "tensor/tensor.h"

// Reads the file of each argument that has one into its allocated tensor, and marks it in `given`.
// The file of an output is what the user expects there.
bool data_folder_read(const struct problem *problem, const struct signature *signature,
                      struct tensor *tensors, bool given[MAX_ARGUMENTS], struct error *error);

// Checks that the folder's files fit the case, and warns of those that it does not use.
bool data_folder_check(const struct problem *problem, const struct signature *signature,
                       struct suite *suite, struct error *error);
