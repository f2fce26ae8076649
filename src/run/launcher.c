#include "run/launcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *read_setting(void) {
    const char *setting = getenv(LAUNCHER_VARIABLE);
    return setting && setting[strspn(setting, " \t\n")] ? setting : NULL;
}

bool launcher_add_words(struct words *command, struct error *error) {
    if (!read_setting())
        return true;
    if (!words_split(read_setting(), command, &(int){0}, error))
        return FAIL_IN(error, LAUNCHER_VARIABLE);
    if (!command->count)
        return FAIL(error, LAUNCHER_VARIABLE " names no program");
    // To the launcher, the link would name the launcher itself.
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return FAIL(error, "cannot find this program for its launcher: %s", strerror(errno));
    words_add(command, self, 0);
    free(self);
    return true;
}

bool launcher_explain_failure(const char *cause, struct error *error) {
    if (!read_setting())
        return FAIL(error,
                    "starting a worker process ended in %s; under an emulator, name that "
                    "in " LAUNCHER_VARIABLE,
                    cause);
    return FAIL(error,
                "starting a worker process with '%.200s' ended in %s; " LAUNCHER_VARIABLE
                " must name a command that runs a program in its own process, without forking",
                read_setting(), cause);
}
