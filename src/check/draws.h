// Statistics on what a kernel draws at random, over all the executions of a check: the mask of
// dropout, and the direction of stochastic rounding. docs/attributes.md derives the limits.
#pragma once

#include "check/check_result.h"
#include "problem/outcome.h"
#include "ref/references.h"

// Independent events, each with a probability of its own.
struct events {
    int64_t trials, hits;
    double expected; // the sum of the probabilities
    double slack;    // how far that may be from a right kernel's sum
};

// The two draws of a pair are alike no more often than chance has it.
enum pairing { PAIR_BLOCKS, PAIR_VECTORS, PAIR_ROWS, PAIR_SEEDS, PAIR_OFFSETS, PAIRING_COUNT };

// Zero-initialise it, and release it with draws_free.
struct draws {
    struct events kept;
    struct events alike[PAIRING_COUNT];
    struct events alike_in_block;
    int64_t block;         // how many elements of the mask may share a random number
    uint8_t *earlier_mask; // of an execution that waits for a second one to pair with, or NULL
    int32_t earlier_seed[2];

    // Roundings away from zero, of values below the middle between their neighbours and above it.
    struct events away[2];
    const char *rounded; // the name of a tensor that is rounded stochastically and narrow, or NULL
};

// Counts the draws of an execution whose outputs are right. No two may have the same seeds.
void draws_count(struct draws *draws, const struct operands *operands,
                 const struct references *references);

// False, with the result and the outcome filled, if a right kernel would not have drawn these.
bool draws_are_fair(const struct draws *draws, struct check_result *check, struct outcome *outcome);

void draws_free(struct draws *draws);
