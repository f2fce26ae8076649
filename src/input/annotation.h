// What a case file, a log or a model says about a case, beyond its problem and its settings.
#pragma once

#include "base/names.h"
#include "base/words.h"
#include "input/log/log.h"

// What --fail-on can make fatal, as bits.
enum {
    FAIL_ON_SKIPPED = 1,
    FAIL_ON_MISTRUSTED = 2,
    FAIL_ON_REF = 4,
    FAIL_ON_FIXED = 8,
    FAIL_ON_UNCLEAR = 16
};

// Each list is empty, and each number is 0, where nothing is expected.
struct case_expectation {
    unsigned statuses;        // any of these, as bits
    struct words kernels;     // the kernel's name contains one of these
    struct words not_kernels; // and none of these
    struct words diagnoses;
    double least_gflops, least_gbps;
    int partitions;
    int since_minor;      // nothing is expected of a oneDNN 3 before this minor version
    char *known_bug;      // why the case is expected to fail, or NULL
    bool bug_is_in_speed; // it excuses the kernel and the throughput, and not the result
};

// The place of a case in a pass of a --model.
struct model_role {
    const struct model *model; // which the suite owns; NULL for a case of none
    const struct forward_pass *pass;
    int step;
    // The totals that the case counts in, each as the options that tell it from the others. There
    // are several where the case's op does not take an option that is swept.
    struct words contenders;
};

// Zero-initialise it, and release it with annotation_free.
struct annotation {
    char *name; // or NULL
    char *file;
    int line;
    struct words labels;
    struct case_expectation expectation;
    char *fail_on, *threshold;        // as the options spell them, or NULL
    int64_t calls;                    // its weight in totals; 0 if it has none
    const struct logged_case *logged; // which the suite owns, or NULL
    struct model_role role;
};

struct annotation annotation_copy(const struct annotation *annotation);
void annotation_free(struct annotation *annotation);

// The words of --fail-on, in the order of their bits.
struct names annotation_fail_on_names(void);
bool annotation_parse_fail_on(const char *text, unsigned *bits, struct error *error);

// Reads a percentage, and gives it as a share.
bool annotation_parse_threshold(const char *text, double *share, struct error *error);
