// Sparse tensors. dnnprobe's own copy of one is dense, and the kernel's buffers are made from that.
#pragma once

#include "problem/signature.h"
#include "tensor/tensor.h"

// Zeroes all but as many elements as the encoding stores. Rows differ in density, and some are
// empty.
void sparse_thin_out(struct tensor *tensor, struct encoding encoding, uint64_t key);

// Fills `part` as the buffer with the number `which` of a csr or coo tensor. If `dense` has fewer
// values than the encoding stores, its first zeros are stored too; more are an error. With NULL for
// `part`, it only looks for that error.
bool sparse_encode(const struct argument *whole, const struct tensor *dense, int which,
                   struct tensor *part, struct error *error);
