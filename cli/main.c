#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/names.h"
#include "base/output.h"
#include "cli.h"
#include "commands.h"
#include "config.h"
#include "input/log/log_input.h"
#include "input/pasted/pasted.h"
#include "run/interrupt.h"
#include "run/protocol.h"
#include "run/worker.h"

static bool has_flag(int count, char **arguments, const char *flag) {
    for (int i = 0; i < count; i++) {
        if (strcmp(arguments[i], flag) == 0)
            return true;
    }
    return false;
}

static int dispatch(int count, char **arguments) {
    struct error error;
    if (count == 0) {
        error_set(&error, "nothing to do; try 'dnnprobe run --matmul 64x256:256x32', or --help");
        return cli_fail(EXIT_BAD_INPUT, &error);
    }
    if (has_flag(count, arguments, "--help") || has_flag(count, arguments, "-h"))
        return command_help(count, arguments);
    if (has_flag(count, arguments, "--version")) {
        puts("dnnprobe " DNNPROBE_VERSION);
        return EXIT_OK;
    }
    if (arguments[0][0] == '-' || pasted_is_command(arguments[0]))
        return command_benchdnn(count, arguments);
    int index = 0;
    const struct commands commands = commands_all();
    const struct names names = {&commands.at->name, sizeof *commands.at, commands.count};
    if (!names_parse(names, "command", arguments[0], &index, &error)) {
        if (access(arguments[0], F_OK) == 0 || log_input_is_named(arguments[0]))
            error_set(&error, "a command must come first, as in 'dnnprobe %s %.400s'",
                      log_input_is_named(arguments[0]) ? "replay" : "run", arguments[0]);
        else if (!names_nearest(names, arguments[0]))
            text_append(error.message, sizeof error.message,
                        ", or start with a driver such as --conv");
        return cli_fail(EXIT_BAD_INPUT, &error);
    }
    return commands.at[index].run(count - 1, arguments + 1);
}

// A closed standard stream's number would go to the next file that is opened, and its text with it.
// Opened the wrong way round, it still fails when it is used.
static void reserve_standard_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

static void end_without_memory(void) {
    fputs("dnnprobe: out of memory\n", stderr);
    _exit(EXIT_UNUSABLE);
}

// Jansson would leave out of a report whatever it has no memory for.
static void *allocate_json(size_t bytes) {
    return memory_resize(NULL, bytes, 1);
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], WORKER_ARGUMENT) == 0)
        return worker_serve() ? EXIT_OK : EXIT_BAD_INPUT;
    memory_on_exhaustion(end_without_memory);
    json_set_alloc_funcs(allocate_json, free);
    reserve_standard_streams();
    // Only for the width of characters: numbers are read and written the same way everywhere.
    setlocale(LC_CTYPE, "C.UTF-8");
    int code = dispatch(argc - 1, argv + 1);

    errno = output_flush(stdout);
    if (errno) {
        fprintf(stderr, "dnnprobe: cannot write to standard output: %s\n", strerror(errno));
        code = code == EXIT_OK ? EXIT_UNUSABLE : code;
    }
    // Dying of the signal tells a calling script to stop too.
    if (interrupt_signal()) {
        signal(interrupt_signal(), SIG_DFL);
        raise(interrupt_signal());
    }
    return code;
}
