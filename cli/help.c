// `dnnprobe --help`, from the op table and the option table.
#include <string.h>

#include "base/number.h"
#include "cli.h"
#include "op/op.h"
#include "report/terminal.h"

enum { HELP_COLUMN = 26, WIDEST = 100 };

static const char usage[] =
    "dnnprobe checks and times deep-learning kernels against its own reference.\n"
    "\n"
    "Usage:\n"
    "  dnnprobe --DRIVER [OPTION]... PROBLEM...   check, and answer as benchdnn does\n"
    "  dnnprobe run INPUT...                      check and time, as a table\n"
    "  dnnprobe compare INPUT...                  set kernels, libraries or options side by side\n"
    "  dnnprobe explain INPUT...                  say why this kernel, and what gets a faster one\n"
    "  dnnprobe shrink INPUT...                   find the smallest case that still fails\n"
    "  dnnprobe replay LOG...                     show where the time of a verbose log goes\n"
    "  dnnprobe report RESULT.json...             merge or convert stored results\n"
    "  dnnprobe info [--lib=PATH]                 show the library, ISA and threads\n"
    "  dnnprobe schema                            print the JSON Schema of case files\n"
    "  dnnprobe --version\n"
    "\n"
    "An INPUT is a driver with options and problems, a YAML case file or a folder of them, "
    "--log=FILE,\n"
    "or one quoted argument with a pasted benchdnn command or result line.\n"
    "\n"
    "Examples:\n"
    "  dnnprobe run cases/ --labels=int8 --baseline=old.json --junit=report.xml\n"
    "  dnnprobe run --matmul --dt=f32,u8:s8:f32 128x768:768x3072\n"
    "  dnnprobe --conv --attr-post-ops=sum+relu mb1ic64ih56oc64oh56kh3ph1\n"
    "  dnnprobe --conv --dt=u8:s8:u8 --attr-scales=wei:per_oc ic32ih14oc64kh3ph1\n"
    "  ONEDNN_VERBOSE=1 python model.py | dnnprobe replay -\n"
    "  dnnprobe run --isa=avx2 --json=results.json --matmul 1x4096:4096x4096\n";

static const char exit_codes[] =
    "\nExit codes:\n"
    "  0  nothing is wrong\n"
    "  1  a wrong result, a crash, a time-out, an unexplained refusal or an unmet expectation\n"
    "  2  bad input or an empty selection; nothing was run\n"
    "  3  all is correct, but slower than the baseline\n"
    "  4  the library, the device or an output file is not usable\n";

static void print_entry(struct text *text, const char *term, const char *meaning, int width) {
    const int length = 2 + (int)strlen(term);
    text_printf(text, "  %s", term);
    if (length + 2 > HELP_COLUMN)
        text_printf(text, "\n%*s", HELP_COLUMN, "");
    else
        text_printf(text, "%*s", HELP_COLUMN - length, "");
    terminal_wrap(text, meaning, HELP_COLUMN, HELP_COLUMN, width);
}

static void print_option(struct text *text, enum option_id id, const struct driver *only,
                         int width) {
    const struct option *option = option_get(id);
    struct text meaning = {0};
    struct text drivers = {0};
    int takers = 0;
    for (int i = 0; i < op_count(); i++) {
        if (driver_takes(&op_at(i)->driver, id))
            text_printf(&drivers, "%s%s", takers++ ? ", " : "", op_at(i)->driver.name);
    }
    if (!only && takers < op_count())
        text_printf(&meaning, "%s: ", text_string(&drivers));
    text_add(&meaning, option->help);
    const char *default_text = only ? driver_default(only, id) : option->default_text;
    if (*default_text && *default_text != ':' && strcmp(default_text, "default") != 0)
        text_printf(&meaning, " [%s]", default_text);

    char term[96];
    text_format(term, sizeof term, "--%s%s%s", option->name, option->value_name ? "=" : "",
                option->value_name ? option->value_name : "");
    print_entry(text, term, meaning.data, width);
    text_free(&meaning);
    text_free(&drivers);
}

static void print_options(struct text *text, const struct driver *only, int width) {
    static const char *const titles[] = {
        [SCOPE_PROBLEM] =
            "Options that change the problems after them (commas sweep; defaults in brackets)",
        [SCOPE_FILTER] = "Filters for the problems after them",
        [SCOPE_SETTING] = "Settings, which may stand anywhere",
        [SCOPE_RUN] = "Selection and the gate",
        [SCOPE_REPORT] = "Reports",
        [SCOPE_ACTION] = "Input",
    };
    for (int scope = 0; scope < COUNT_OF(titles); scope++) {
        text_printf(text, "\n%s:\n", titles[scope]);
        for (enum option_id id = OPTION_FIRST; id < OPTION_COUNT; id++) {
            if ((int)option_get(id)->scope == scope && option_get(id)->help &&
                (!only || driver_takes(only, id)))
                print_option(text, id, only, width);
        }
    }
}

int command_help(int count, char **arguments) {
    const int width = (int)number_max(60, number_min(terminal_width(stdout), WIDEST));
    const struct op *only = NULL;
    for (int i = 0; !only && i < count; i++)
        only = op_find(arguments[i] + strspn(arguments[i], "-"));

    struct text text = {0};
    text_add(&text, usage);
    text_add(&text, "\nDrivers (name one with --help to see only its options):\n");
    for (int i = 0; i < op_count(); i++) {
        const struct driver *driver = &op_at(i)->driver;
        char term[32];
        char meaning[160];
        text_format(term, sizeof term, "--%s", driver->name);
        text_format(meaning, sizeof meaning, "%s: %s", driver->summary, driver->example);
        print_entry(&text, term, meaning, width);
    }
    print_options(&text, only ? &only->driver : NULL, width);
    text_add(&text, exit_codes);
    fputs(text.data, stdout);
    text_free(&text);
    return EXIT_OK;
}
