// Keeps measurements of peaks in the user's cache folder. Nothing here can stop a run.
#pragma once

#include <time.h>

#include "roof/measurement.h"

struct stored_measurement {
    struct measurement measurement;
    time_t taken;
    int attempts; // how many measurements it is the best of
};

// False if there is none for this machine, these CPUs and so many threads, or it is damaged or old.
bool store_load(const cpu_set_t *allowed, int threads, struct stored_measurement *stored);

void store_save(const cpu_set_t *allowed, const struct stored_measurement *stored);
