#include "problem/port.h"

static const struct port attribute_ports[] = {
    {PORT_SCALE, "scales", PORT_HOLDS_SCALES},
    {PORT_ZERO_POINT, "zero points", PORT_HOLDS_ZERO_POINTS},
    {PORT_OPERAND, "the second input of a post-op", PORT_IS_BROADCAST},
    {PORT_CONDITION, "the condition of a select post-op"},
    {PORT_OLD_DST, "what dst holds before a sum post-op", PORT_HAS_NO_BUFFER},
    {PORT_DROPOUT_PROBABILITY, "the probability that an element is dropped", PORT_IS_DERIVED},
    {PORT_DROPOUT_SEED, "the seed of dropout", PORT_IS_DERIVED},
    {PORT_DROPOUT_OFFSET, "the offset into dropout's random numbers", PORT_IS_DERIVED},
    {PORT_DROPOUT_MASK, "1 where dropout has kept an element", PORT_IS_SIDE_OUTPUT},
    {PORT_ROUNDING_SEED, "the seed of stochastic rounding", PORT_IS_DERIVED},
    {PORT_REDUCTIONS, "the sums of groups of an input", PORT_IS_DERIVED},
    {PORT_SPARSE_PART, "one of the buffers of a sparse tensor", PORT_IS_DERIVED},
    {PORT_COMPENSATION, "sums of dst, which follow it in its buffer", PORT_IS_SIDE_OUTPUT},
    {0},
};

static const struct port *find_among(const struct port *ports, const char *name) {
    for (; ports && ports->name; ports++) {
        if (port_is(ports->name, name))
            return ports;
    }
    return NULL;
}

const struct port *port_find(const struct port *own, const char *name) {
    const struct port *port = find_among(own, name);
    return port ? port : find_among(attribute_ports, name);
}
