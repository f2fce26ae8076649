#include "fuzz/findings.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static bool has_same_site(const struct finding *a, const struct finding *b) {
    return strcmp(a->triggers.site, b->triggers.site) == 0;
}

// A bug in code that kernels share, such as a post-op's, shows at many sites with one diagnosis.
static bool has_same_diagnosis(const struct finding *a, const struct finding *b) {
    return *a->result.check.diagnosis &&
           strcmp(a->result.check.diagnosis, b->result.check.diagnosis) == 0;
}

// Each kernel of a plug-in has findings of its own, so that its author sees all that fail.
static bool is_comparable(const struct finding *a, const struct finding *b) {
    return (!a->problem.settings.environment.plugin[0] || has_same_site(a, b)) &&
           a->change == b->change && strcmp(a->result.deviation, b->result.deviation) == 0;
}

// A smaller case with the same bug may need one more option, such as a post-op that moves the work
// to another path. But a bug that needs next to nothing must not swallow all others of its kernel,
// so the two must have `least` needs in common.
static bool has_same_needs(const struct triggers *a, const struct triggers *b, int least) {
    const struct triggers *fewer = a->needs.count <= b->needs.count ? a : b;
    const struct triggers *more = fewer == a ? b : a;
    return triggers_contain(more, fewer) &&
           (fewer->needs.count >= least || fewer->needs.count == more->needs.count);
}

static bool is_same(const struct finding *a, const struct finding *b) {
    if (!is_comparable(a, b))
        return false;
    if (*a->result.deviation ||
        (a->problem.settings.environment.plugin[0] && has_same_diagnosis(a, b)))
        return true;
    // A damaged heap can end any later case, so the kernel of such a crash says nothing.
    if (!a->recurs || !b->recurs)
        return a->recurs == b->recurs &&
               (has_same_site(a, b) || (a->result.outcome.status == STATUS_CRASHED &&
                                        b->result.outcome.status == STATUS_CRASHED));
    return (has_same_site(a, b) || has_same_diagnosis(a, b)) &&
           has_same_needs(&a->triggers, &b->triggers,
                          has_same_site(a, b) && has_same_diagnosis(a, b) ? 1 : 2);
}

struct finding *findings_find_same(const struct findings *findings, const struct finding *shrunk) {
    for (int i = 0; i < findings->count; i++) {
        if (is_same(findings->at[i], shrunk))
            return findings->at[i];
    }
    return NULL;
}

struct finding *findings_find_likely(const struct findings *findings, const struct finding *whole) {
    struct finding *best = NULL;
    for (int i = 0; i < findings->count; i++) {
        struct finding *finding = findings->at[i];
        if (is_comparable(finding, whole) && finding->recurs &&
            (has_same_site(finding, whole) || has_same_diagnosis(finding, whole)) &&
            triggers_contain(&whole->triggers, &finding->triggers) &&
            (!best || finding->triggers.needs.count > best->triggers.needs.count))
            best = finding;
    }
    return best;
}

void findings_add(struct findings *findings, struct finding *finding) {
    findings->at = memory_make_room(findings->at, findings->count, sizeof(void *));
    findings->at[findings->count++] = finding;
}

void finding_free(struct finding *finding) {
    words_free(&finding->causes);
    triggers_free(&finding->triggers);
    free(finding);
}

void findings_free(struct findings *findings) {
    for (int i = 0; i < findings->count; i++)
        finding_free(findings->at[i]);
    free(findings->at);
}
