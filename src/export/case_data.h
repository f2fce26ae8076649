// One set of a case's data, as its worker had it, made again without the library.
#pragma once

#include "data/recipe.h"
#include "ref/references.h"

struct data_choice {
    const struct problem *problem;
    enum pass pass;
    int round; // of the pass
};

// Zero-initialise it, and release it with case_data_free.
struct case_data {
    const struct problem *problem;
    const char *prefix; // of the names of its tables in the program
    struct signature signature;
    struct arithmetic limits;
    struct recipe recipe;
    struct tensor *tensors; // by place in the signature
    bool *given;            // read from the user's --data
    bool is_tiled;          // so its rounding errors may not cancel
    struct operands operands;
    struct references references; // once case_data_build_references has made them
};

// The problem must outlive the data.
bool case_data_make(struct data_choice choice, struct arithmetic limits, struct case_data *data,
                    struct error *error);

bool case_data_build_references(struct case_data *data, struct error *error);

// Whether the program has to provide this tensor's values.
bool case_data_is_input(const struct case_data *data, int place);

void case_data_free(struct case_data *data);
