#include "progress.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/console/terminal.h"

bool progress_is_wanted(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void progress_show(int index, int count, const char *line) {
    // The descriptor, which ends the line, tells cases apart best.
    const char *descriptor = strrchr(line, ' ');
    char status[512];
    text_format(status, sizeof status, "[%d", index + 1);
    if (count)
        text_append(status, sizeof status, "/%d", count);
    text_append(status, sizeof status, "]%s", descriptor ? descriptor : "");
    fprintf(stderr, "\r\033[K%.*s\r", (int)terminal_fit(status, terminal_width(stderr) - 1),
            status);
}

void progress_clear(void) {
    fputs("\r\033[K", stderr);
}
