// Finds out whether the threads share their cores with busy hyperthreads, as on a cloud's host. A
// kernel then takes up to twice as long, for seconds on end, and no scheduler's statistics show it.
#pragma once

#include <stdbool.h>

// The most that a hyperthread multiplies a time by.
#define CONTENTION_MOST_SLOWDOWN 2.0

// Takes some microseconds, on all threads. The figure is the worst thread's. It does not depend on
// the clock's frequency, and compares only with others from one kind of CPU.
double contention_probe(void);

// Whether the first figure shows more contention than the second. False if one is 0 or NaN.
bool contention_exceeds(double figure, double other);

// What a series of measurements has learnt of its cores. Zero-initialise it, and set `probe`.
struct contention {
    double (*probe)(void);
    double least;     // the fastest probe so far, which stands for free cores
    double waited_ms; // for the cores to be free, less what later measurements have earned
};

// Probes, and keeps the least figure.
double contention_look(struct contention *contention);

// Runs `measure` again while the figure that it returns exceeds the least, each time after waiting
// for free cores. A series has `patience_ms` for this, of which each call earns a hundredth back.
void contention_outlast(struct contention *contention, double patience_ms,
                        double (*measure)(void *context), void *context);
