// Finds oneDNN's verbose messages in a stream of any length, among whatever else was printed.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

// Other text may have lines of any length.
enum { LONGEST_MESSAGE = 1 << 16 };

struct log_message {
    const char *library; // the word before "_verbose,": onednn, dnnl, mkldnn or onednn_graph
    char *text;          // what follows that, without colour codes; the visitor may change it
    int64_t line;        // from 1
    bool is_too_long;    // `text` is only its start
    // The start of the line after it, as far as that has been read. NULL if no line break ends it.
    const char *next_line;
};

// Calls `visit` with each message until that returns false. A message ends with its line, or where
// the next one starts. The stream may be UTF-16. False if `visit` was, or if reading failed.
bool scanner_run(FILE *stream,
                 bool (*visit)(struct log_message *message, void *context, struct error *error),
                 void *context, struct error *error);

// Whether the text has a message in it.
bool scanner_finds_message(const char *text);
