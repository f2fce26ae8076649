#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

void error_set(struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void error_add_context(struct error *error, const char *format, ...) {
    // A long context is cut, so that the cause always has room.
    char context[400];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);

    const struct error cause = *error;
    text_format(error->message, sizeof error->message, "%s%s: %s", context,
                length >= (int)sizeof context ? "..." : "", cause.message);
}

void error_internal(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("dnnprobe: internal error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}
