#include "input/yaml/case_expect.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "ops/diagnosis_names.h"
#include "problem/outcome.h"

const struct case_key case_expect_keys[EXPECT_KEY_COUNT] = {
    [EXPECT_STATUS] = {"status", "how the case must end, or a list of ways in which it may"},
    [EXPECT_KERNEL] = {"kernel", "the kernel's name must contain this, or one of these"},
    [EXPECT_KERNEL_NOT] = {"kernel-not", "the kernel's name must contain none of these"},
    [EXPECT_DIAGNOSIS] = {"diagnosis", "the case must fail with this diagnosis, or one of these"},
    [EXPECT_GFLOPS] = {"min-gflops", "the least GFLOP/s at the median time"},
    [EXPECT_GBPS] = {"min-gbps", "the least GB/s at the median time"},
    [EXPECT_PARTITIONS] = {"partitions", "how many partitions a graph must have"},
    [EXPECT_KNOWN_BUG] = {"known-bug",
                          "why the case is expected to fail; a pass is reported as fixed"},
    [EXPECT_SINCE] = {"since",
                      "the first version of oneDNN, such as 3.7, of which this is expected"},
};

static bool read_item(enum expect_key key, const char *text, struct case_expectation *expectation,
                      struct error *error) {
    enum status status = STATUS_PASSED;
    int index = 0;
    switch (key) {
    case EXPECT_STATUS:
        if (!outcome_parse_status(text, &status, error))
            return false;
        expectation->statuses |= 1U << status;
        return true;
    case EXPECT_DIAGNOSIS:
        if (!names_parse(diagnosis_names(), "diagnosis", text, &index, error))
            return false;
        words_add(&expectation->diagnoses, names_at(diagnosis_names(), index), 0);
        return true;
    default:
        words_add(key == EXPECT_KERNEL ? &expectation->kernels : &expectation->not_kernels, text,
                  0);
        return (*text && !strchr(text, ' ')) ||
               FAIL(error, "'%.100s' is in no kernel's name; separate several with commas", text);
    }
}

// Commas separate items, as they do in options.
static bool read_items(enum expect_key key, const char *text, struct case_expectation *expectation,
                       struct error *error) {
    char *copy = memory_copy_string(text);
    bool ok = true;
    for (char *cursor = copy; ok && cursor;) {
        const char *item = text_next_field(&cursor, ',');
        ok = read_item(key, item + strspn(item, " "), expectation, error);
    }
    free(copy);
    return ok;
}

static bool read_list(enum expect_key key, const struct node *list,
                      struct case_expectation *expectation, struct suite *suite) {
    if (key == EXPECT_STATUS)
        expectation->statuses = 0;
    else
        words_free(key == EXPECT_KERNEL       ? &expectation->kernels
                   : key == EXPECT_KERNEL_NOT ? &expectation->not_kernels
                                              : &expectation->diagnoses);
    bool ok = true;
    for (int i = 0; (list->kind != NODE_TEXT || *list->text) && i < node_choice_count(list); i++) {
        const struct node *item = node_choice(list, i);
        struct error error;
        ok = node_expect(suite, item, NODE_TEXT, case_expect_keys[key].name) &&
             (read_items(key, item->text, expectation, &error) ||
              node_reject(suite, item, "%s", error.message)) &&
             ok;
    }
    return ok;
}

static bool read_since(const struct node *value, struct case_expectation *expectation,
                       struct suite *suite) {
    int64_t minor = 0;
    const bool ok = !*value->text ||
                    (text_starts_with(value->text, "3.") &&
                     number_parse_integer(value->text + 2, 0, 1000, &minor, &(struct error){""}));
    expectation->since_minor = (int)minor;
    return ok ||
           node_reject(suite, value, "since takes a version of oneDNN, such as 3.7, not '%.100s'",
                       value->text);
}

static bool read_key(enum expect_key key, const struct node *value,
                     struct case_expectation *expectation, struct suite *suite) {
    static const char *const truths[] = {"true", "false", "yes", "no", "on", "off"};
    const char *name = case_expect_keys[key].name;
    if (key < EXPECT_GFLOPS)
        return read_list(key, value, expectation, suite);
    if (!node_expect(suite, value, NODE_TEXT, name))
        return false;
    if (key == EXPECT_KNOWN_BUG) {
        free(expectation->known_bug);
        expectation->known_bug = *value->text ? memory_copy_string(value->text) : NULL;
        return names_find(NAMES(truths), value->text) < 0 ||
               node_reject(suite, value,
                           "known-bug takes the reason, such as a link to the bug report");
    }
    if (key == EXPECT_SINCE)
        return read_since(value, expectation, suite);
    if (key == EXPECT_PARTITIONS) {
        int64_t count = 0;
        struct error error;
        const bool ok = !*value->text ||
                        number_parse_integer(value->text, 1, 1000000, &count, &error) ||
                        node_reject(suite, value, "partitions: %s", error.message);
        expectation->partitions = (int)count;
        return ok;
    }
    char *end = NULL;
    const double least = strtod(value->text, &end);
    *(key == EXPECT_GFLOPS ? &expectation->least_gflops : &expectation->least_gbps) = least;
    return (!*end && least >= 0 && isfinite(least)) ||
           node_reject(suite, value, "%s must be a number from 0 up, not '%.100s'", name,
                       value->text);
}

bool case_expect_read(const struct node *map, struct case_expectation *expectation,
                      struct suite *suite) {
    if (!node_expect(suite, map, NODE_MAP, "expect, as in {status: passed},"))
        return false;
    bool ok = true;
    for (int i = 0; i < map->count; i += 2) {
        const int key = node_find_key(suite, map->items[i], NAMES_IN(case_expect_keys, name));
        ok =
            key >= 0 && read_key((enum expect_key)key, map->items[i + 1], expectation, suite) && ok;
    }
    // A known bug is about what stands beside it, and not about what the defaults expect.
    if (node_get(map, "known-bug"))
        expectation->bug_is_in_speed =
            (node_get(map, "partitions") || node_get(map, "kernel") ||
             node_get(map, "kernel-not") || node_get(map, "min-gflops") ||
             node_get(map, "min-gbps")) &&
            !node_get(map, "diagnosis") &&
            !(node_get(map, "status") && expectation->statuses >> STATUS_UNIMPLEMENTED);
    return ok;
}
