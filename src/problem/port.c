#include "problem/port.h"

static const struct port attribute_ports[] = {
    {PORT_SCALE, "scales", PORT_HOLDS_SCALES},
    {PORT_ZERO_POINT, "zero points", PORT_HOLDS_ZERO_POINTS},
    {PORT_OPERAND, "the second input of a post-op", PORT_IS_BROADCAST},
    {PORT_CONDITION, "the condition of a select post-op"},
    {PORT_OLD_DST, "what dst holds before a sum post-op", PORT_HAS_NO_BUFFER},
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
