// Reads a verbose log from a string, in the test's own process, and has pieces of such logs.
#pragma once

#include "support/testing.h"

#include "base/text.h"
#include "input/log/log.h"

#define V1 "onednn_verbose,v1,primitive,exec,cpu,"
#define GRAPH "onednn_verbose,v1,graph,exec,cpu,"
#define PLAIN_PAIR "src:f32::blocked:ab::f0 dst:f32::blocked:ba::f0"
#define MATRICES "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"
#define TRANSPOSE V1 "reorder,jit:uni,undef," PLAIN_PAIR ",,,4x8,"
#define PRODUCT V1 "matmul,gemm:jit,undef," MATRICES ",,,2x4:4x8,"
#define START "onednn_verbose,v1,info,oneDNN v3.9.0 (commit x)\n"
#define PLAIN_MATMUL "--matmul --stag=ab --wtag=ab --dtag=ab"

// The log that was read last, and why that failed.
static struct log current;
static struct error failure;

static inline bool read_bytes(const char *bytes, size_t size) {
    char *copy = memory_new(size + 1, 1);
    memcpy(copy, bytes, size);
    FILE *stream = fmemopen(copy, size, "r");
    log_free(&current);
    const bool ok = log_read(&current, stream, "a.log", &failure);
    log_settle(&current);
    fclose(stream);
    free(copy);
    return ok;
}

static inline const struct log *read_log(const char *text) {
    if (!read_bytes(text, strlen(text)))
        fail_msg("%s\n%s", failure.message, text);
    return &current;
}

static inline const struct logged_case *read_one(const char *text) {
    const struct log *log = read_log(text);
    if (log->unreadable.count)
        fail_msg("%s\n%s", log->unreadable.listed[0].reason, text);
    assert_int_equal(log->count, 1);
    return log->cases[0];
}

static inline const struct logged_case *find_case(const char *part) {
    for (int i = 0; i < current.count; i++) {
        if (strstr(current.cases[i]->line, part))
            return current.cases[i];
    }
    fail_msg("no case has %s", part);
    return current.cases[0];
}

// A group's tear-down.
static inline int release(UNUSED void **state) {
    log_free(&current);
    return 0;
}
