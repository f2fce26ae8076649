// The tensors that come with dropout, stochastic rounding, precomputed reductions, sparse encodings
// and compensation. No op declares them or chooses their data.
#pragma once

#include "problem/outcome.h"
#include "problem/signature.h"

// A sparse tensor has this many buffers: its values, and two that say where those belong.
enum { SPARSE_PARTS = 3 };

enum { MOST_COMPANIONS = 5 + QUANTIZED_COUNT + MAIN_COUNT * SPARSE_PARTS + COMPENSATION_COUNT };

// Adds them, once the op's own tensors are there.
bool companions_declare(const struct problem *problem, struct signature *signature,
                        struct error *error);

// The name of the first option that gives the case such tensors, or has its kernel compute dst's
// scales. NULL if there is none.
const char *companions_first_option(const struct problem *problem);

// Whether the case combines them with something that dnnprobe cannot. If so, it fills the outcome.
bool companions_are_unsupported(const struct problem *problem, struct outcome *outcome);

// The sparse tensor that an argument of PORT_SPARSE_PART belongs to.
const struct argument *companions_whole_of(const struct signature *signature,
                                           const struct argument *part);
