// What paired timings say about the ratio of two kernels' times.
#pragma once

#include <stdbool.h>

// Rounds come in sessions, and each session has new processes. Where a process's memory happens to
// lie can make a kernel several percent faster for as long as it lives, which no number of rounds
// in that one process would show.
enum { SESSION_ROUNDS = 7, MOST_SESSIONS = 32, MOST_ROUNDS = SESSION_ROUNDS * MOST_SESSIONS };

#define LEAST_DIFFERENCE 1.02 // the whole interval must lie beyond this for faster or slower
#define SAME_WITHIN 1.05

enum verdict { VERDICT_NONE, VERDICT_SAME, VERDICT_FASTER, VERDICT_SLOWER, VERDICT_UNCLEAR };

struct comparison {
    enum verdict verdict; // VERDICT_NONE if there is no pair
    double ratio, low, high;
    int pairs;
    bool is_settled;   // more sessions would not change the verdict
    bool is_disturbed; // other work took the cores, which makes the verdict unclear
};

// Each list has a time for each round, or 0 where that kernel sat the round out.
struct comparison pairs_compare(const double times[MOST_ROUNDS], const double base[MOST_ROUNDS]);

const char *pairs_verdict_name(enum verdict verdict);
