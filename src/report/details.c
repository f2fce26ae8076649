#include "report/details.h"

#include <inttypes.h>
#include <math.h>

static void print_element(struct text *text, const char *tensor,
                          const struct wrong_element *element) {
    text_printf(text, "%s[", tensor);
    for (int axis = 0; axis < element->position.rank; axis++)
        text_printf(text, "%s%" PRId64, axis ? "," : "", element->position.dims[axis]);
    text_printf(text, "]: expected %.10g, got %.10g, allowed ", element->expected, element->got);
    if (!isfinite(element->expected))
        text_add(text, "any NaN or infinity\n");
    else if (element->low == element->high)
        text_add(text, "only that\n");
    else
        text_printf(text, "%.10g to %.10g\n", element->low, element->high);
}

void details_print(struct text *text, const struct result *result, const char *indent) {
    const struct finding *finding = &result->finding;
    for (int i = 0; i < finding->element_count; i++) {
        text_add(text, indent);
        print_element(text, finding->tensor, &finding->elements[i]);
    }
    if (finding->where[0])
        text_printf(text, "%swhere: %s\n", indent, finding->where);
    if (finding->diagnosis[0])
        text_printf(text, "%sdiagnosis: %s. %s\n", indent, finding->diagnosis, finding->advice);
    if (result->deviation[0])
        text_printf(text,
                    "%sknown: this looks like a known oneDNN bug; see docs/deviations.md#%s\n",
                    indent, result->deviation);
    if (finding->expected)
        text_printf(text, "%sexpected: the reference %s the output in --data\n", indent,
                    finding->expected == EXPECTED_AGREES ? "agrees with" : "differs from");
    if (finding->saved[0])
        text_printf(text, "%ssaved: %s\n", indent, finding->saved);
    if (finding->note[0])
        text_printf(text, "%snote: %s\n", indent, finding->note);
}
