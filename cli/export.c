// `dnnprobe export`: prints a C program that reproduces one case without dnnprobe.
#include "export/export.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "campaign_input.h"
#include "cli.h"
#include "run/interrupt.h"

// --repeats-per-prb lists one case several times.
static bool has_one_case(const struct suite *suite, struct error *error) {
    for (int i = 1; i < suite->count; i++) {
        if (strcmp(suite->cases[i].line, suite->cases[0].line) != 0)
            return FAIL(error,
                        "export takes one case, but the input has %d; choose one with --match, or "
                        "list them with --mode=L",
                        suite->count);
    }
    return suite->count || FAIL(error, "export takes one case, but the input has none");
}

static bool asks_for_no_report(const struct suite *suite, struct error *error) {
    for (enum option_id id = OPTION_FIRST; id < OPTION_SHARED_COUNT; id++) {
        if (suite->given[id] && option_is_report(id))
            return FAIL(error, "--%s is for commands that report; export prints only a program",
                        option_get(id)->name);
    }
    return true;
}

static void advise(const struct exported *exported) {
    if (!outcome_is_failure(exported->status))
        cli_say("the case is %s here, so the program should exit with 0",
                outcome_status_name(exported->status));
    else if (exported->is_large)
        cli_say("the case is large; 'dnnprobe shrink' finds a smaller one, with a shorter program");
}

// Workers share our standard output, and what a library prints there must not get into the program.
static bool export_quietly(struct campaign *run, const struct problem *problem,
                           struct exported *exported, struct error *error) {
    const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    exported->is_unusable = output < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0;
    const bool ok = exported->is_unusable
                        ? FAIL(error, "cannot set standard output aside: %s", strerror(errno))
                        : export_case(&run->supervisor, problem, run->suite.count, exported, error);
    supervisor_stop(&run->supervisor);
    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    close(output);
    return ok;
}

static int export_only_case(struct campaign *run) {
    struct error error;
    if (!has_one_case(&run->suite, &error) || !asks_for_no_report(&run->suite, &error))
        return cli_fail(EXIT_BAD_INPUT, &error);
    struct problem *problem = memory_new(1, sizeof *problem);
    struct exported exported = {0};
    suite_get(&run->suite, 0, problem);
    interrupt_catch();
    const bool ok = export_quietly(run, problem, &exported, &error) &&
                    (!interrupt_signal() || FAIL(&error, "interrupted"));
    if (ok) {
        fputs(exported.program.data, stdout);
        advise(&exported);
    }
    text_free(&exported.program);
    free(problem);
    return ok ? EXIT_OK : cli_fail(exported.is_unusable ? EXIT_UNUSABLE : EXIT_BAD_INPUT, &error);
}

int command_export(int count, char **arguments) {
    struct campaign *run = memory_new(1, sizeof *run);
    run->style = &(struct campaign_style){"C", &console_lines};
    const int code =
        campaign_input_read(run, count, arguments) ? export_only_case(run) : EXIT_BAD_INPUT;
    suite_free(&run->suite);
    free(run);
    return code;
}
