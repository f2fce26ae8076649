// Keeps a program short where the generator cannot make a large input, such as softmax's rows. Such
// an input then repeats a piece of itself, if the case ends in the same way on that data.
#pragma once

#include "export/case_data.h"
#include "export/subject.h"
#include "run/supervisor.h"

// A folder of tensors, or an empty path.
struct tiling {
    char folder[PATH_SIZE];
    struct words files;
};

// On success the subject has the new data as its --data, and the result on that. Otherwise it is as
// it was. Release the tiling in either case, once the data is no longer needed.
void tiling_try(struct supervisor *supervisor, struct subject *subject, struct tiling *tiling);

// Tiles data in place, without a trial. That is for a failure that any data shows. False if no
// input needs it.
bool tiling_apply(struct case_data *data);

void tiling_free(struct tiling *tiling);
