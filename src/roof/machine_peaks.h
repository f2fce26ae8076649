// Finds the peaks of a device: given by the user, from a GPU's properties, stored, or measured now.
#pragma once

#include "backend/backend.h"
#include "roof/store.h"

// "none" for no roofs, or a JSON file with the CPU's peaks.
#define PEAKS_VARIABLE "DNNPROBE_PEAKS"

// Fill it with machine_peaks_open, and release it with machine_peaks_close.
struct machine_peaks {
    bool is_off, is_given;
    struct peaks given;
    cpu_set_t allowed;
    unsigned features;
    struct known_peaks {
        int threads;
        bool exists, has_failed;
        bool was_doubted;
        struct stored_measurement stored;
    } * known;
    int known_count;
    // Called before a measurement, to stop what would disturb it; or NULL.
    void (*make_room)(void *context);
    void *context;
};

// How far a search for peaks may go.
enum peaks_effort {
    PEAKS_IF_KNOWN, // never measures
    PEAKS_NEEDED,   // measures if none are stored
    PEAKS_DOUBTED,  // a case has beaten them: measures once more, and keeps the better figures
    PEAKS_AFRESH,   // measures, and replaces what is stored
};

// What a kernel may use of a CPU.
struct cpu_limits {
    int threads;     // 0 for all
    const char *isa; // "" for any
};

// It measures nothing. False if the variable names a file that is of no use.
bool machine_peaks_open(struct machine_peaks *machine, struct error *error);
void machine_peaks_close(struct machine_peaks *machine);

// False, with the reason, if there are none.
bool machine_peaks_get(struct machine_peaks *machine, const struct device_info *device,
                       enum engine_kind engine, struct cpu_limits limits, enum peaks_effort effort,
                       struct peaks *peaks, struct error *why);
