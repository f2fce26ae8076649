// The pool that a threadpool build of oneDNN is given. Its threads are dnnprobe's OpenMP threads.
#pragma once

#include "backend/onednn/api.h"
#include "backend/threading/threading.h"

// Makes the pool for this library, or says in `threading` why there can be none.
void threadpool_start(const struct api *api, struct threading *threading);

// A stream that has the pool, once there is one, and otherwise a plain one.
dnnl_status_t threadpool_create_stream(const struct api *api, dnnl_engine_t engine,
                                       dnnl_stream_t *stream);
