// `dnnprobe schema`: prints the JSON Schema of case files.
#include "input/yaml/schema.h"

#include "cli.h"

int command_schema(int count, char **arguments) {
    if (count) {
        cli_say("%.200s: schema takes no arguments", arguments[0]);
        return EXIT_BAD_INPUT;
    }
    schema_write(stdout);
    return EXIT_OK;
}
