#include "problem/legacy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_FIELDS = 6 };

static bool is_named(const char *name, const char *wanted) {
    return strcasecmp(name + (strncasecmp(name, "eltwise_", 8) == 0 ? 8 : 0), wanted) == 0;
}

// Fields that are left out are NULL.
static bool add_function(struct text *text, char *const fields[MOST_FIELDS], bool is_old) {
    const char *name = fields[0];
    const char *alpha = fields[1] ? fields[1] : "0";
    const bool had_no_parameters = is_old && strtod(alpha, NULL) == 0;
    if (is_named(name, "bounded_relu") || is_named(name, "brelu"))
        text_printf(text, "clip:0:%s", alpha);
    else if (is_named(name, "gelu"))
        text_add(text, "gelu_tanh");
    else if (is_named(name, "logsigmoid"))
        text_add(text, "soft_relu:-1");
    else if (is_named(name, "soft_relu_v2"))
        text_printf(text, "soft_relu:%s", alpha);
    else if (had_no_parameters && (is_named(name, "soft_relu") || is_named(name, "srelu")))
        text_add(text, "soft_relu:1");
    else if (had_no_parameters && is_named(name, "hardswish"))
        text_add(text, "hardswish:0.16666667:0.5");
    else
        return false;
    return true;
}

static bool add_changed(struct text *text, char *const fields[MOST_FIELDS], bool is_old) {
    enum algorithm algorithm = ALG_UNDEF;
    algorithm_parse("post-op", fields[0], &algorithm, &(struct error){""});
    // Both forms of dw could end in an output scale of their own.
    if (strncasecmp(fields[0], "dw_k", 4) == 0 || (algorithm == ALG_DEPTHWISE && fields[3])) {
        const char *dtype = fields[algorithm ? 2 : 1];
        text_printf(text, "dw:%s%s%s", algorithm ? fields[1] : fields[0] + 3, dtype ? ":" : "",
                    dtype ? dtype : "");
        return true;
    }
    if (algorithm == ALG_SUM && fields[2] && isalpha((unsigned char)*fields[2]) && !fields[3]) {
        text_printf(text, "sum:%s:0:%s", fields[1], fields[2]);
        return true;
    }
    const bool is_renamed = add_function(text, fields, is_old);
    const bool is_scaled = (is_renamed || (is_old && algorithm_is_eltwise(algorithm))) &&
                           fields[3] && strtod(fields[3], NULL) != 1;
    if (is_scaled && !is_renamed)
        text_printf(text, "%s:%s:%s", fields[0], fields[1], fields[2]);
    if (is_scaled)
        text_printf(text, "+linear:%s", fields[3]);
    return is_renamed || is_scaled;
}

bool legacy_post_op(struct text *text, const char *post_op, bool is_old) {
    char *copy = memory_copy_string(post_op);
    char *cursor = copy;
    char *fields[MOST_FIELDS];
    for (int i = 0; i < MOST_FIELDS; i++)
        fields[i] = text_next_field(&cursor, ':');
    const bool is_changed = !cursor && add_changed(text, fields, is_old);
    if (!is_changed)
        text_add(text, post_op);
    free(copy);
    return is_changed;
}

const char *legacy_scaled_tensor(const struct op *op) {
    return !op || op_has_port(op, PORT_WEI) ? "wei" : "src";
}
