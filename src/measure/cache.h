// Taking memory out of the processor's caches.
#pragma once

#include <stddef.h>

void cache_flush(const void *data, size_t bytes);
