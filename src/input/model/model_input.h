// --model as an input: the cases of a config's passes, which know their role in it.
#pragma once

#include "input/presets.h"
#include "input/suite.h"

enum { MOST_PASSES = 64 };

// What --tokens and --context ask for. Zero-initialise it.
struct model_request {
    int64_t tokens[MOST_PASSES];
    int count;
    int64_t context; // 0 for the default
};

// Takes a value of --tokens, which adds to the earlier ones, or of --context.
bool model_request_set(struct model_request *request, enum option_id id, const char *value,
                       struct error *error);

// Adds the cases of a config file, or of the one in a folder. Errors go to the suite.
void model_input_read(const char *path, const struct model_request *request,
                      const struct presets *fallbacks, const struct presets *overrides,
                      struct suite *suite);
