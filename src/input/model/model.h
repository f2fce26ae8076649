// A model that --model has named.
#pragma once

#include "input/model/forward_pass.h"

struct model {
    char *file;
    char id[20]; // a digest of the file's name and contents
    struct decoder decoder;
    int pass_count;
    struct forward_pass *passes; // one for each value of --tokens
};
