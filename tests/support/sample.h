// A case with its tensors, in the test's own process and with no library.
#pragma once

#include "data/recipe.h"
#include "input/suite.h"
#include "ops/table.h"
#include "ref/reference.h"
#include "ref/references.h"

struct sample {
    struct problem problem;
    struct signature signature;
    struct tensor *tensors;
    struct recipe recipe;
    struct references references; // once sample_reference has been called
};

// Reads a line of arguments, as the command line would be read.
bool sample_read_suite(const char *line, struct suite *suite, struct error *error);

// The first case of the line, with generated data. It fails the test if the line is bad.
struct sample *sample_new(const char *line, enum pass pass);

struct tensor *sample_tensor(struct sample *sample, const char *name);

// Replaces a tensor's elements by numbers that are separated by spaces, one for each.
void sample_set(struct sample *sample, const char *name, const char *numbers);

// The reference for an output, on the data as it is now.
const struct reference *sample_reference(struct sample *sample, const char *output);

// One element of that reference in f64, before it is rounded to the output's type.
double sample_exact(const struct reference *reference, int64_t index);

void sample_free(struct sample *sample);

// Each row is a tensor's name and its elements. The last is an output, and exactly what the
// reference must give for it. The rows end with an empty one.
void assert_gives(const char *line, const char *const rows[][2]);
#define GIVES(line, ...) assert_gives(line, (const char *const[][2]){__VA_ARGS__, {0}})

// Reads a command line, whose canonical lines, joined by " | ", must be these.
void assert_cases(const char *input, const char *expected);

// Reads a command line, whose first error must contain the message.
void assert_refused(const char *input, const char *message);
