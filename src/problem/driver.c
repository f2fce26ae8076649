#include "problem/driver.h"

#include <string.h>

enum { MOST_DRIVERS_KEPT = 16 };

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

static void apply_defaults(const struct driver *driver, struct problem *problem) {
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

// Parsing every default takes longer than the rest of reading a case, so it is done once a driver.
const struct problem *driver_defaults(const struct driver *driver) {
    static struct problem kept[MOST_DRIVERS_KEPT];
    static int next;
    for (int i = 0; i < MOST_DRIVERS_KEPT; i++) {
        if (kept[i].driver == driver)
            return &kept[i];
    }
    struct problem *oldest = &kept[next];
    next = (next + 1) % MOST_DRIVERS_KEPT;
    apply_defaults(driver, oldest);
    return oldest;
}

void driver_start_problem(const struct driver *driver, struct problem *problem) {
    memcpy(problem, driver_defaults(driver), sizeof *problem);
}
