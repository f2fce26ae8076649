#include "help/manual.h"

#include <string.h>

#include "base/words.h"
#include "commands.h"
#include "ops/table.h"

enum { USAGE_COLUMN = 45, OPTION_COLUMN = 26, CODE_COLUMN = 5 };

static void section(struct manual *manual, const char *title, const char *term, int column) {
    manual->column = column;
    manual->format->section(manual, title, term);
}

static const char about_inputs[] =
    "An INPUT is a driver with options and problems, a YAML case file or a folder of them, "
    "--log=FILE, or one quoted argument with a pasted benchdnn command or result line.";

static const char about_the_rest[] =
    "'dnnprobe help all' has every option, the environment's variables and the exit codes.";

static void write_command_line(struct manual *manual, const struct command *command) {
    char term[96];
    text_format(term, sizeof term, "dnnprobe %s%s%s", command->name, *command->arguments ? " " : "",
                command->arguments);
    manual->format->entry(manual, term, command->summary);
}

static void write_usage(struct manual *manual) {
    section(manual, "Usage", "Command", USAGE_COLUMN);
    manual->format->entry(manual, "dnnprobe --DRIVER [OPTION]... PROBLEM...",
                          "check, and answer as benchdnn does");
    for (int i = 0; i < manual->commands.count; i++)
        write_command_line(manual, &manual->commands.at[i]);
    manual->format->entry(manual, "dnnprobe COMMAND|--DRIVER --help",
                          "list the options of one command or driver");
    manual->format->entry(manual, "dnnprobe --version", "print the version");
    manual->format->paragraph(manual, about_inputs);
}

static const char *const examples[] = {
    "dnnprobe run --matmul --dt=f32,u8:s8:f32 128x768:768x3072",
    "dnnprobe --conv --attr-post-ops=sum+relu mb1ic64ih56oc64oh56kh3ph1",
    "dnnprobe run cases/ --labels=int8 --baseline=old.json --junit=report.xml",
    "dnnprobe --conv --dt=u8:s8:u8 --attr-scales=wei:per_oc ic32ih14oc64kh3ph1",
    "ONEDNN_VERBOSE=1 python model.py | dnnprobe replay -",
    "dnnprobe run --isa=avx2 --json=results.json --matmul 1x4096:4096x4096",
};

static void write_examples(struct manual *manual, int count) {
    section(manual, "Examples", NULL, 0);
    manual->format->examples(manual, examples, count);
}

static void write_driver(struct manual *manual, const struct op *op) {
    char term[32];
    char meaning[160];
    text_format(term, sizeof term, "--%s", op->name);
    text_format(meaning, sizeof meaning, "%s: %s", op->summary, op->example);
    manual->format->entry(manual, term, meaning);
}

static void write_drivers(struct manual *manual) {
    section(manual, "Drivers", "Driver", OPTION_COLUMN);
    for (int i = 0; i < op_count(); i++)
        write_driver(manual, op_at(i));
}

static void write_tensors(struct manual *manual) {
    if (!manual->only->ports)
        return;
    section(manual, "Tensors, as reports, --data and --save-failed name them", "Tensor",
            OPTION_COLUMN);
    for (const struct port *port = manual->only->ports; port->name; port++) {
        char term[48];
        text_format(term, sizeof term, "%s%s", port->name, port->traits & PORT_IS_MANY ? "N" : "");
        manual->format->entry(manual, term, port->summary);
    }
}

static void write_option(struct manual *manual, enum option_id id) {
    const struct option *option = option_get(id);
    const struct op *only = manual->only;
    struct text meaning = {0};
    int takers = 0;
    for (int i = 0; i < op_count(); i++) {
        if (op_takes(op_at(i), id))
            text_printf(&meaning, "%s%s", takers++ ? ", " : "", op_at(i)->name);
    }
    if (only || takers == op_count())
        text_clear(&meaning);
    text_printf(&meaning, "%s%s", meaning.length ? ": " : "", option->help);
    const char *default_text = only ? op_default(only, id) : option->default_text;
    if (*default_text && *default_text != ':' && strcmp(default_text, "default") != 0)
        text_printf(&meaning, " [%s]", default_text);

    char term[96];
    text_format(term, sizeof term, "--%s%s%s", option->name, option->value_name ? "=" : "",
                option->value_name ? option->value_name : "");
    manual->format->entry(manual, term, meaning.data);
    text_free(&meaning);
}

static void write_options(struct manual *manual, int scope) {
    static const char *const titles[] = {
        [SCOPE_PROBLEM] =
            "Options that change the problems after them (commas sweep; defaults in brackets)",
        [SCOPE_FILTER] = "Filters for the problems after them",
        [SCOPE_SETTING] = "Settings, which may stand anywhere",
        [SCOPE_RUN] = "Selection and the gate",
        [SCOPE_REPORT] = "Reports",
        [SCOPE_ACTION] = "Input",
    };
    section(manual, titles[scope], "Option", OPTION_COLUMN);
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if ((int)option_get(id)->scope == scope && option_get(id)->help &&
            (!manual->only || op_takes(manual->only, id)))
            write_option(manual, id);
    }
}

static void write_environment(struct manual *manual) {
    static const char *const variables[][2] = {
        {"OMP_NUM_THREADS", "the threads, where --threads is 0"},
        {"OMP_THREAD_LIMIT", "the most threads, where --threads is 0"},
        {"OMP_DYNAMIC", "ignored, since oneDNN needs every thread that it asks for"},
        {"ONEDNN_MAX_CPU_ISA", "the newest instruction set, where --isa names none"},
        {"OMP_WAIT_POLICY", "how idle threads wait; if it is unset, they stop spinning when a "
                            "check finds the cores crowded"},
        {"DNNPROBE_CUDA_MODULE", "the CUDA back end, in place of the installed one"},
        {"DNNPROBE_LAUNCHER", "a command that starts each worker, such as an emulator"},
        {"DNNPROBE_PEAKS", "a JSON file with the CPU's peaks, or none for no roofs"},
        {"XDG_CACHE_HOME", "where measured peaks are kept, in place of ~/.cache"},
        {"TMPDIR", "where results wait until the reports are written"},
        {"COLUMNS", "the width of tables"},
    };
    section(manual, "Environment", "Variable", OPTION_COLUMN);
    for (int i = 0; i < COUNT_OF(variables); i++)
        manual->format->entry(manual, variables[i][0], variables[i][1]);
}

static void write_exit_codes(struct manual *manual) {
    static const char *const codes[][2] = {
        {"0", "nothing is wrong"},
        {"1",
         "a wrong result, a crash, a time-out, an unexplained refusal or an unmet expectation"},
        {"2", "bad input or an empty selection; nothing was run"},
        {"3", "all is correct, but slower than the baseline"},
        {"4", "the library, the device or an output file is not usable"},
    };
    section(manual, "Exit codes", "Code", CODE_COLUMN);
    for (int i = 0; i < COUNT_OF(codes); i++)
        manual->format->entry(manual, codes[i][0], codes[i][1]);
}

static void write_head(struct manual *manual) {
    manual->format->begin(manual,
                          "checks and times deep-learning kernels against its own reference");
    write_usage(manual);
}

void manual_write_overview(struct manual *manual) {
    enum { FIRST_EXAMPLES = 3 };
    struct text drivers = {0};
    text_add(&drivers, "The drivers are");
    for (int i = 0; i < op_count(); i++)
        text_printf(&drivers, "%s --%s",
                    !i                   ? ""
                    : i + 1 < op_count() ? ","
                                         : " and",
                    op_at(i)->name);
    text_add(&drivers, ".");
    write_head(manual);
    manual->format->paragraph(manual, drivers.data);
    write_examples(manual, FIRST_EXAMPLES);
    manual->format->paragraph(manual, about_the_rest);
    text_free(&drivers);
}

void manual_write_driver(struct manual *manual, const struct op *op) {
    manual->only = op;
    section(manual, "Driver, and an example of a problem", "Driver", OPTION_COLUMN);
    write_driver(manual, op);
    write_tensors(manual);
    write_options(manual, SCOPE_PROBLEM);
    manual->format->paragraph(manual, about_the_rest);
}

void manual_write(struct manual *manual) {
    write_head(manual);
    write_examples(manual, COUNT_OF(examples));
    write_drivers(manual);
    for (int scope = 0; scope <= SCOPE_ACTION; scope++)
        write_options(manual, scope);
    write_environment(manual);
    write_exit_codes(manual);
    if (manual->format->end)
        manual->format->end(manual);
}

static void write_command_options(struct manual *manual, const struct command *command) {
    struct words names = {0};
    words_split(command->options, &names, &(int){0}, &(struct error){""});
    if (names.count)
        section(manual, "Options", "Option", OPTION_COLUMN);
    for (int i = 0; i < names.count; i++)
        write_option(manual, option_named(names.items[i].text, NULL));
    words_free(&names);
}

void manual_write_command(struct manual *manual, const struct command *command) {
    section(manual, "Usage", "Command", USAGE_COLUMN);
    write_command_line(manual, command);
    manual->format->paragraph(manual, command->description);
    if (strstr(command->arguments, "INPUT"))
        manual->format->paragraph(manual, about_inputs);
    section(manual, "Examples", NULL, 0);
    for (int i = 0; i < COUNT_OF(command->examples) && command->examples[i]; i++) {
        char line[160];
        text_format(line, sizeof line, "dnnprobe %s", command->examples[i]);
        manual->format->examples(manual, &(const char *){line}, 1);
    }
    write_command_options(manual, command);
    manual->format->paragraph(manual, about_the_rest);
}
