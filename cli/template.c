// `dnnprobe template --DRIVER`: prints a working plug-in to start from.
#include <string.h>

#include "cli.h"
#include "ops/table.h"

static const struct {
    const char *op;
    const unsigned char *source;
} templates[] = {
#include "templates.inc"
};

static bool read_driver(int count, char **arguments, const struct op **op, struct error *error) {
    if (count != 1)
        return FAIL(error, "template takes one driver and nothing else, as in "
                           "'dnnprobe template --matmul >mine.c'");
    const char *name = arguments[0] + strspn(arguments[0], "-");
    const struct op *known = op_find(name);
    if (known && !known->syntax)
        return FAIL(error, "dnnprobe has no reference for --%s, so a plug-in cannot have it", name);
    return op_parse(name, op, error);
}

int command_template(int count, char **arguments) {
    const struct op *op = NULL;
    struct error error;
    if (!read_driver(count, arguments, &op, &error))
        return cli_fail(EXIT_BAD_INPUT, &error);
    const struct names names = {&templates->op, sizeof *templates, COUNT_OF(templates)};
    const int index = names_find(names, op->name);
    if (index < 0)
        error_internal("src/template has no file for --%s", op->name);
    fputs((const char *)templates[index].source, stdout);
    return EXIT_OK;
}
