// The lines in which a log describes itself and its machine.
#pragma once

#include "log/record.h"

// Reads what follows "info,", in place. True if that names the version, with which each process
// starts its log.
bool header_read(char *text, struct log_header *header);

// The value of --isa that comes closest to the header's, or NULL.
const char *header_isa_limit(const struct log_header *header);

// Compares two values of --isa. False if either is not one that a log can have, or if they are of
// two architectures.
bool header_isa_is_narrower(const char *limit, const char *other);
