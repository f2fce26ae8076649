// A logged call as a case.
#pragma once

#include "base/text.h"
#include "log/record.h"

// Zero-initialise it, and release it with text_free of its line.
struct logged_call {
    struct text line;   // canonical, without settings
    char obstacle[320]; // why dnnprobe cannot run it, or empty; the line is then only skipped
    unsigned assumed;   // a bit for each enum assumption
    bool is_reorder;
    uint64_t weights; // a digest of the weights that it reads, or of a reorder's output; 0 for none
};

// Fails if the record is not one that the library could have printed.
bool call_translate(const struct log_record *record, struct logged_call *call, struct error *error);
