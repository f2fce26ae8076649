#include "input/args/plugin_trust.h"

bool plugin_trust_pass_over(struct suite *suite, const char *value, const char *place,
                            struct error *error) {
    if (*value && !suite->given[OPTION_PLUGIN])
        return FAIL(error,
                    "a plug-in is code, so %s cannot name one; if you trust it, give --plugin as "
                    "an argument of its own",
                    place);
    if (*value)
        suite_warn(suite, "the command line's --plugin is used, and not the %.200s that %s names",
                   value, place);
    return true;
}
