// The results of attention's forward pass in f64, with their bounds, a query at a time. A `row` is
// a query, counted through all heads and batches.
#pragma once

#include "ops/sdpa/bound.h"

struct forward {
    struct attention attention;
    struct sdpa_precision precision;
};

static inline struct forward forward_of(const struct operands *operands) {
    return (struct forward){attention_of(operands), precision_of(operands)};
}

// The specification. `values` and `errors` have room for a row of dst.
struct row_summary forward_row(const struct forward *forward, int64_t row, double *values,
                               double *errors);

// Receives one row, on any thread. `values` and `errors` are NULL if dst was not asked for.
typedef void forward_sink(void *context, int64_t row, const struct row_summary *summary,
                          const double *values, const double *errors);

// The fast path: passes every row to `sink` once. False if there is no BLAS, and it has passed
// none. Call it outside parallel code.
bool forward_all_rows(const struct forward *forward, bool needs_dst, forward_sink *sink,
                      void *context);

// Roughly the memory that each thread takes for that.
double forward_tile_bytes(const struct sdpa_geometry *geometry);
