// oneDNN's dispatch messages, which it prints to standard output under ONEDNN_VERBOSE=dispatch.
#pragma once

#include <sys/types.h>

#include "backend/onednn/device.h"

// Turns the messages on, and diverts standard output. It must come before the library is loaded.
void dispatch_start(struct device *device);

void dispatch_take_declines(struct device *device, struct declines *declines);

// A place in what the library has said, and the way to drop all that it says after that.
off_t dispatch_mark(struct device *device);
void dispatch_forget_since(struct device *device, off_t mark);
