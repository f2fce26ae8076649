#include "input/pattern.h"

#include <string.h>

enum { LONGEST_PATTERN = 10000 };

bool pattern_compile(const char *pattern, regex_t *compiled, struct error *error) {
    if (strlen(pattern) > LONGEST_PATTERN)
        return FAIL(error, "the regular expression is longer than %d characters", LONGEST_PATTERN);
    const int code = regcomp(compiled, pattern, REG_NOSUB);
    if (code == 0)
        return true;
    char cause[128];
    regerror(code, compiled, cause, sizeof cause);
    return FAIL(error, "not a regular expression: %s", cause);
}

bool pattern_check(const char *pattern, struct error *error) {
    regex_t compiled;
    if (!pattern_compile(pattern, &compiled, error))
        return false;
    regfree(&compiled);
    return true;
}
