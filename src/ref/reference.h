// The reference for one output tensor: an op's core, and the epilogue that follows it.
#pragma once

#include "ref/interval.h"

// Receives the core's results for up to RUN_LENGTH consecutive outputs, on any thread.
typedef void core_sink(void *context, int64_t start, int64_t count, const double *values,
                       const double *errors);

// What an op computes before its epilogue.
struct core_type {
    // The specification: one output in f64, and the error that a right kernel may have there.
    void (*element)(const void *core, int64_t index, double *value, double *error);
    // Optional, and only there to save time: passes every output to `sink` once, in any order.
    // False if it cannot, and has passed none.
    bool (*fast_path)(const void *core, core_sink *sink, void *context);
    // Optional: releases what the core owns, but not the core itself.
    void (*release)(void *core);
    bool is_copy;       // of one input element, so that even the sign of a zero is known
    bool is_derivative; // of a function, at the same element of the first input
    // Optional: `element` for up to RUN_LENGTH outputs, where they share what is read from memory.
    void (*elements)(const void *core, int64_t count, const int64_t *indices, double *values,
                     double *errors);
    // Optional: the tensor whose elements are the results, in their order and with no error; or
    // NULL.
    const struct tensor *(*source)(const void *core);
    bool goes_in_order; // each thread of the fast path passes outputs in nearly ascending order
};

struct reference {
    const struct core_type *type;
    void *core;     // allocated; released by reference_free
    int64_t terms;  // how many go into one output
    double quantum; // what an exact result of the core is a multiple of; 0 if none is exact
    double center;  // from which outputs are measured, to tell whether a bound is wide
    double widest;  // the share of an output beyond which its interval is too wide to mean much
    bool is_wide;   // its bounds span several steps of a narrow output, so small mistakes fit by
                    // chance
    bool judges_specials;  // see ref/special_values.h
    bool judges_zero_sign; // among those
    struct epilogue epilogue;
};

// Starts a reference with an empty epilogue and one term, and returns its zeroed core.
void *reference_start(struct reference *reference, const struct core_type *type, size_t core_size,
                      const struct tensor *output);

// The core's results at some outputs, from the scalar code, on all threads.
void reference_elements(const struct reference *reference, int64_t count, const int64_t *indices,
                        double *values, double *errors);

// What the scalar code says of one output, in the output's type.
struct allowed_range {
    double value;
    double low, high;
    bool judged;
    bool non_finite; // any NaN or infinity is right, and nothing else
    bool is_nan;     // any NaN is right, and nothing else
    bool has_sign;   // the value is a zero, and its sign counts
};

struct allowed_range reference_expect(const struct reference *reference, int64_t index);

// The same, where the core's result is known.
struct allowed_range reference_finish(const struct reference *reference, int64_t index, double core,
                                      double error);

bool reference_allows(const struct allowed_range *allowed, double value);

// Passes every output to `sink`, through the fast path if there is one and `path` allows it.
void reference_evaluate(const struct reference *reference, enum reference_path path,
                        core_sink *sink, void *context);

// A fast path for a core that can compute any `count` consecutive outputs, up to RUN_LENGTH.
typedef void core_run(const void *core, int64_t start, int64_t count, double *values,
                      double *errors);
bool reference_pass_runs(const void *core, int64_t total, core_run *run, core_sink *sink,
                         void *context);

void reference_free(struct reference *reference);
