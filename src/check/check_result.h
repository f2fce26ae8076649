// What a check found. It is a plain value, so that a worker can send it as it is.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "backend/wrong_element.h"
#include "problem/problem.h"

enum { SHOWN_ELEMENTS = 5 };

// Whether the reference agrees with the outputs in a user's --data.
enum expected { EXPECTED_NOTHING, EXPECTED_AGREES, EXPECTED_DIFFERS };

// The first output against the exact, unrounded one.
struct accuracy {
    int64_t outputs; // that were measured; 0 if there are no figures
    double max_error, sqnr_db, cosine;
    bool is_of_originals; // exact means from the f32 values that the inputs were made of
    bool is_narrowed;     // they were quantised to 7 bits, for a kernel that cannot take 8
    bool has_given;       // some input is from --data
    char generated[96];   // the names of those that are not
};

struct check_result {
    int passes; // sets of data that were checked; 0 if there was no check
    int64_t errors, total, unjudged;
    double error_share; // the largest of any output; see check/error_share.h
    enum expected expected;
    struct accuracy accuracy;

    // The rest is empty unless the case failed.
    char tensor[32];
    char also_wrong[192];  // the names of further outputs with wrong values
    char unexplained[192]; // those of them that the op's diagnosed mistake does not account for
    char data[16];         // the pass that failed
    int round;             // of that pass
    unsigned conditions;   // of the execution that failed; see check/conditions.h
    int element_count;
    struct wrong_element elements[SHOWN_ELEMENTS];
    char where[256]; // where the errors cluster
    char diagnosis[32];
    char advice[400];
    char saved[PATH_SIZE + 32]; // the folder with its tensors

    char note[256];
    bool spoiled_memory; // the library wrote where it must not, so the process is not to be trusted
};

static inline void check_result_diagnose(struct check_result *check, const char *diagnosis,
                                         const char *advice) {
    text_copy(check->diagnosis, sizeof check->diagnosis, diagnosis);
    text_copy(check->advice, sizeof check->advice, advice);
}
