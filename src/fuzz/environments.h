// The instruction sets and thread counts that `fuzz` goes through, where the user has fixed none.
#pragma once

#include "data/dice.h"
#include "fuzz/request.h"
#include "run/supervisor.h"

enum { MOST_OLDER_ISAS = 16 };

struct environments {
    int older_isas[MOST_OLDER_ISAS]; // limits that each give the library other kernels
    int older_count;
    int most_threads; // that every library can be given
};

// Loads each library, and fills `devices` with what they are. False if one is not usable.
bool environments_probe(struct environments *environments, const struct fuzz_request *request,
                        struct supervisor *supervisor, struct device_info *devices,
                        struct error *error);

// Changes what the request leaves open in an environment.
void environments_draw(const struct environments *environments, const struct fuzz_request *request,
                       struct dice *dice, struct environment *environment);
