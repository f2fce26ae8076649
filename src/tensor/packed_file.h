// The file of --save-packed: weights in a kernel's layout, with the library's descriptor of that
// layout, and the same weights in plain order for any other build. docs/frameworks.md has the
// format.
#pragma once

#include "base/text.h"
#include "tensor/layout.h"

struct span {
    const unsigned char *data;
    size_t bytes;
};

struct packed_file {
    enum dtype dtype;
    struct shape shape; // with the groups
    char build[128];    // of the library that made the descriptor
    char layout[160];   // for people
    struct span descriptor, packed;
    struct span plain;    // as layout_dense has it
    struct text contents; // what the spans of a file that was read point into
};

// Refuses a file that is cut, altered or newer. Release it with packed_file_free in any case.
bool packed_file_read(const char *path, struct packed_file *file, struct error *error);
bool packed_file_write(const char *path, const struct packed_file *file, struct error *error);
void packed_file_free(struct packed_file *file);

// CRC-64/XZ, continued from `crc`, which starts at 0.
uint64_t packed_file_checksum(uint64_t crc, struct span span);
