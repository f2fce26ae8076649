// Strings of any length for plain values, which are copied and compared by their bytes.
#pragma once

// A copy that lasts as long as the process. Equal texts get the same pointer. Not for parallel
// code.
const char *string_pool_keep(const char *text) __attribute__((returns_nonnull));
