#include "ref/uncertain.h"

struct uncertain uncertain_apply(const struct function *function, struct uncertain x) {
    const double low = x.middle - x.radius;
    const double high = x.middle + x.radius;
    if (!isfinite(x.radius) || !function_is_defined(function, low, high))
        return uncertain_unknown();
    if (function->algorithm == ALG_ROUND)
        return uncertain_between(nearbyint(low), nearbyint(high));
    const double value = function_value(function, x.middle);
    double points[2 + MAX_TURNS] = {low, high};
    const int count = x.radius > 0 ? 2 + function_turns(function, points + 2) : 0;
    double reach = 0;
    for (int i = 0; i < count; i++) {
        if (points[i] >= low && points[i] <= high)
            reach = greater(reach, fabs(function_value(function, points[i]) - value));
    }
    return uncertain_image(x, value, reach);
}
