#include "backend/onednn/deviations.h"
const char *deviations_find(const struct symptoms *symptoms) {
    (void)symptoms;
    return NULL;
}
