// An error travels up as a value, with a message that a user can act on.
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// For a parameter that a callback has no use for.
#define UNUSED __attribute__((unused))

struct error {
    char message[1024];
};

// Replaces the message.
void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);

// Puts "<context>: " before the message.
void error_add_context(struct error *error, const char *format, ...) PRINTF_LIKE(2);

// Ends the process for a mistake in dnnprobe's own code, which no input should be able to cause.
void error_internal(const char *format, ...) PRINTF_LIKE(1) __attribute__((noreturn));

// error_set and error_add_context as expressions that are false: `return FAIL(error, ...)`.
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_IN(...) (error_add_context(__VA_ARGS__), false)
