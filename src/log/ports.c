#include "log/ports.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// The cursor is at TYPE:ID:LAYOUT:PROPERTY:SIZES:STRIDES.
static bool parse_port(char *cursor, struct logged_port *port) {
    struct error error;
    char *fields[6];
    for (int i = 0; i < 6; i++)
        fields[i] = text_next_field(&cursor, ':');
    *port = (struct logged_port){.uses = 1};
    if (!fields[5] || !text_copy(port->dtype, sizeof port->dtype, fields[0]) ||
        !text_copy(port->id, sizeof port->id, fields[1]))
        return false;
    // The library prints one size even where there is no dimension.
    if (!*fields[4] || strcmp(fields[4], "0") == 0 || strcmp(fields[3], "host_scalar") == 0)
        return true;
    for (char *at = strchr(fields[5], 's'); at; at = strchr(at, 's'))
        *at = 'x';
    if (!shape_parse(fields[4], &port->shape, &error) || !shape_is_addressable(&port->shape))
        return false;
    if (strcmp(fields[2], "strided") != 0 || !shape_parse(fields[5], &port->strides, &error) ||
        port->strides.rank != port->shape.rank)
        port->strides = (struct shape){0};
    return true;
}

bool ports_parse(const char *text, struct logged_ports *ports) {
    char *copy = memory_copy_string(text);
    bool ok = true;
    ports->input_count = ports->output_count = 0;
    for (char *cursor = copy; ok && cursor;) {
        char *word = text_next_field(&cursor, ' ');
        const bool is_input = text_starts_with(word, "in");
        int *count = is_input ? &ports->input_count : &ports->output_count;
        char *type = strchr(word, '_');
        ok = !*word ||
             (type && (is_input || text_starts_with(word, "out")) && *count < MOST_LOGGED_PORTS &&
              parse_port(type + 1, (is_input ? ports->inputs : ports->outputs) + (*count)++));
    }
    free(copy);
    return ok;
}

void ports_merge_repeats(struct logged_ports *ports) {
    int count = 0;
    for (int i = 0; i < ports->input_count; i++) {
        int first = 0;
        while (first < count && strcmp(ports->inputs[first].id, ports->inputs[i].id) != 0)
            first++;
        if (first < count)
            ports->inputs[first].uses++;
        else
            ports->inputs[count++] = ports->inputs[i];
    }
    ports->input_count = count;
}
