// The product of two matrices of which one is mostly zeros. Its sums run over a list of that one's
// other elements, and have the values and the bounds that the whole sums have.
#pragma once

#include "ref/contraction.h"

// Lists the elements of the left or the right factor. The contraction must be one of matrices, with
// its factors bound. NULL where whole sums are needed or quicker, or if there is no memory.
struct sparse_terms *sparse_terms_list(const struct contraction *contraction, bool of_left);
void sparse_terms_free(struct sparse_terms *terms);

// These stand for the contraction's own, if it has `sparse_terms`.
void sparse_terms_element(const struct contraction *contraction, int64_t index, double *value,
                          double *error);
void sparse_terms_fast_path(const struct contraction *contraction, core_sink *sink, void *context);
