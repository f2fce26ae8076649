#include "check/stored_weights.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tensor/pack.h"

bool stored_weights_save(struct trial *trial, struct error *error) {
    const int place = signature_find(&trial->signature, PORT_WEI, 0);
    const struct tensor *weights = &trial->tensors[place];
    const struct layout dense = layout_dense(weights->dtype, &weights->shape);
    unsigned char *plain = calloc(dense.bytes + 1, 1);
    if (!plain)
        return FAIL(error, "there is no memory to write %s", trial->problem->settings.save_packed);
    pack_tensor(weights, &dense, plain);
    struct packed_file file = {weights->dtype, weights->shape,
                               .packed.data = trial->buffers[place].data,
                               .plain = {plain, dense.bytes}};
    trial->library.backend->export_weights(trial->plan, &file);
    const bool ok = packed_file_write(trial->problem->settings.save_packed, &file, error);
    packed_file_free(&file);
    free(plain);
    return ok;
}
