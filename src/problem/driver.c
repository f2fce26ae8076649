#include "problem/driver.h"

#include <string.h>

static const struct driver_option *find(const struct driver *driver, enum option_id id) {
    for (const struct driver_option *option = driver->options; option->id; option++) {
        if (option->id == id)
            return option;
    }
    return NULL;
}

bool driver_takes(const struct driver *driver, enum option_id id) {
    return option_get(id)->scope != SCOPE_PROBLEM || find(driver, id);
}

const char *driver_default(const struct driver *driver, enum option_id id) {
    const struct driver_option *option = find(driver, id);
    return option && option->default_text ? option->default_text : option_get(id)->default_text;
}

void driver_start_problem(const struct driver *driver, struct problem *problem) {
    memset(problem, 0, sizeof *problem);
    problem->driver = driver;
    problem->data_format = (struct tag){"any"};
    problem->has_constant_weights = true;
    for (int i = 0; i < MAIN_COUNT; i++)
        problem->tags[i] = (struct tag){"any"};
    for (enum option_id id = OPTION_FIRST; id < OPTION_COUNT; id++) {
        struct error ignored;
        if (option_is_in_line(id) && driver_takes(driver, id))
            option_apply(id, "", problem, &ignored);
    }
}
