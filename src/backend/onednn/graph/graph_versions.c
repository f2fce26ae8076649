#include "backend/onednn/graph/graph_versions.h"

#include "base/memory.h"

static const struct {
    const char *kind;
    int since;
    const char *attribute; // or NULL for the kind itself
} additions[] = {
    {"HardSigmoid", 1},
    {"HardSigmoidBackward", 1},
    {"Select", 2},
    {"Pow", 2},
    {"GroupNorm", 6},
    {"GenIndex", 7},
    {"GreaterEqual", 7},
    {"DynamicDequantize", 7, "group_shape"},
    {"SoftMax", 8, "mode"},
    {"GELU", 9, "mode"},
    {"GELUBackward", 9, "mode"},
    {"MatMul", 10, "accumulation_mode"},
    {"RMSNorm", 11},
    {"Dropout", 12},
};

bool graph_versions_have(const struct device *device, const struct graph_node *node,
                         struct outcome *outcome) {
    for (int i = 0; i < COUNT_OF(additions); i++) {
        const char *attribute = additions[i].attribute;
        if (device->minor_version >= additions[i].since || !graph_is(node, additions[i].kind) ||
            (attribute && !json_object_get(node->attributes, attribute)))
            continue;
        char name[96];
        text_format(name, sizeof name, "%s%s%s; that came in 3.%d", additions[i].kind,
                    attribute ? " with the attribute " : "", attribute ? attribute : "",
                    additions[i].since);
        return device_lacks(device, name, outcome);
    }
    return true;
}
