// NumPy's .npy files: format versions 1 to 3, C and Fortran order, and both byte orders.
#pragma once

#include "base/error.h"
#include "tensor/tag.h"
#include "tensor/tensor.h"

// Reads a file into an allocated tensor, whose type and shape say what is expected. Dimensions of
// size 1 may be left out or added. A type that NumPy lacks is read from raw bytes of its width
// (V1, V2), or from the type that npy_write uses for it, if every value fits exactly.
bool npy_read(const char *path, struct tensor *tensor, struct error *error);

// The type of a file that has f16, f32 or f64 values; otherwise DTYPE_UNDEF.
enum dtype npy_float_type(const char *path);

// Where a file's elements start, and their order, if they are stored just as a kernel reads that
// type: false for another byte order or width, or for a file that npy_read would refuse.
bool npy_locate(const char *path, enum dtype dtype, const struct shape *shape, size_t *offset,
                struct tag *order);

// Writes bf16, f8 and f4 as float32, and 4-bit integers as 8-bit ones.
bool npy_write(const char *path, const struct tensor *tensor, struct error *error);
