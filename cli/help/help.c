#include "help/help.h"

#include <string.h>

#include "base/number.h"
#include "cli.h"
#include "help/completion.h"
#include "help/manual.h"
#include "ops/table.h"
#include "report/console/terminal.h"

enum { NARROWEST = 72, WIDEST = 100 };

static bool asks_for(int count, char **arguments, const char *form) {
    return count == 1 && strcmp(arguments[0], form) == 0;
}

// As in 'dnnprobe fuzz --help' and 'dnnprobe help fuzz'.
static const struct command *find_command(struct commands commands, int count, char **arguments) {
    const struct names names = {&commands.at->name, sizeof *commands.at, commands.count};
    const int index = count ? names_find(names, arguments[0]) : -1;
    return index < 0 ? NULL : &commands.at[index];
}

int help_print(struct commands commands, int count, char **arguments) {
    struct manual manual = {
        .format = asks_for(count, arguments, "man")        ? &manual_roff
                  : asks_for(count, arguments, "markdown") ? &manual_markdown
                                                           : &manual_terminal,
        .commands = commands,
        .width = (int)number_max(NARROWEST, number_min(terminal_width(stdout), WIDEST)),
    };
    const struct op *op = NULL;
    for (int i = 0; !op && i < count; i++)
        op = op_find(arguments[i] + strspn(arguments[i], "-"));
    const struct command *command = find_command(commands, count, arguments);
    if (asks_for(count, arguments, "bash"))
        completion_write(commands, &manual.text);
    else if (manual.format != &manual_terminal || asks_for(count, arguments, "all"))
        manual_write(&manual);
    else if (op)
        manual_write_driver(&manual, op);
    else if (command)
        manual_write_command(&manual, command);
    else
        manual_write_overview(&manual);
    fputs(manual.text.data + strspn(manual.text.data, "\n"), stdout);
    text_free(&manual.text);
    return EXIT_OK;
}
