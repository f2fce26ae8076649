// The descriptors of the double's cuDNN, which keep their attributes as they were set.
#pragma once

#include "cudnn_tensors.h"

enum { MOST_ELEMENTS = 32 };

struct descriptor {
    cudnnBackendDescriptorType_t type;
    bool is_final;
    int count;
    struct value {
        cudnnBackendAttributeName_t name;
        int64_t count;
        union {
            int64_t integers[MOST_ELEMENTS];
            void *pointers[MOST_ELEMENTS];
            int enumerator;
            float real;
            bool flag;
        } as;
    } values[8];
    int64_t engine;
    const struct descriptor *graph; // of a configuration
};

// NULL if the attribute was not set.
static inline const struct value *value_find(const struct descriptor *descriptor,
                                             cudnnBackendAttributeName_t name) {
    for (int i = 0; i < descriptor->count; i++) {
        if (descriptor->values[i].name == name)
            return &descriptor->values[i];
    }
    return NULL;
}

static inline const struct value *value_of(const struct descriptor *descriptor,
                                           cudnnBackendAttributeName_t name) {
    const struct value *value = value_find(descriptor, name);
    if (!value)
        double_abort("every attribute that it reads to be set");
    return value;
}

#define VALUE(descriptor, name) value_of(descriptor, CUDNN_ATTR_##name)
#define CHILD(parent, name) ((const struct descriptor *)VALUE(parent, name)->as.pointers[0])

// The memory that a variant pack has for a tensor.
static inline void *pack_find(const struct descriptor *pack, int64_t identifier) {
    const struct value *identifiers = VALUE(pack, VARIANT_PACK_UNIQUE_IDS);
    for (int i = 0; i < identifiers->count; i++) {
        if (identifiers->as.integers[i] == identifier)
            return VALUE(pack, VARIANT_PACK_DATA_POINTERS)->as.pointers[i];
    }
    double_abort("memory for every tensor that is not virtual");
}
