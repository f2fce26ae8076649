#include "report/duration.h"

void duration_print(struct text *text, double ms, bool is_aligned) {
    const double value = ms >= 999.5       ? ms / 1e3
                         : ms >= 0.9995    ? ms
                         : ms >= 0.9995e-3 ? ms * 1e3
                                           : ms * 1e6;
    const char *unit = ms >= 999.5 ? "s" : ms >= 0.9995 ? "ms" : ms >= 0.9995e-3 ? "us" : "ns";
    text_printf(text, "%*.*f %-*s", is_aligned ? 6 : 0,
                value >= 99.95   ? 0
                : value >= 9.995 ? 1
                                 : 2,
                value, is_aligned ? 2 : 0, unit);
}
