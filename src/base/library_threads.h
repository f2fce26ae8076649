// The threads of the library under test, of which a process has one. By default they are the OpenMP
// threads that dnnprobe's own work runs on.
#pragma once

#include <stdbool.h>

typedef void thread_task(void *context);

struct thread_runtime {
    bool is_apart; // its threads are not OpenMP's, so dnnprobe cannot run code on each of them
    bool is_fixed; // their number cannot differ from call to call
    int count;     // if it is fixed; 0 if nobody knows it
    // For a library that must be told the number which the calling thread wants; or NULL.
    void (*set_count)(int count);
    // For one that takes the number from the scope of a call; or NULL.
    void (*enclose)(int count, thread_task *task, void *context);
};

void library_threads_adopt(struct thread_runtime adopted);

bool library_threads_are_apart(void);
bool library_threads_are_fixed(void);

// How many a call from this thread would get; 0 if that is unknown.
int library_threads_count(void);

// Sets that number, unless it is fixed, and OpenMP's too.
void library_threads_set_count(int count);

// Runs a task that creates kernels for `count` threads, or for the present number if that is 0.
void library_threads_enclose(int count, thread_task *task, void *context);

// How many threads this process has now, whoever started them.
int library_threads_in_process(void);
