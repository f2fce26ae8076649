#include "data/narrow_sums.h"

#include <math.h>

#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "problem/declaration.h"
#include "problem/op.h"
#include "ref/product.h"

enum { ADDEND_STEPS = 15, MOST_ROUNDS = 64, ROUNDS_FOR_TAIL = 4 };

// How many units the partial sums may have. The rest is left for the bias and the old dst.
static double room_for_products(const struct problem *problem) {
    return 0.75 / declaration_accumulator(problem).roundoff;
}

double narrow_sums_steps(const struct problem *problem, double terms) {
    return clamp(floor(sqrt(room_for_products(problem) / product_likely_reach(terms))), 1, 7);
}

static void put_on_grid(const struct datagen *datagen, const char *port, double unit) {
    struct fill_rule *rule = datagen_rule(datagen, port, 0);
    if (!rule || rule->kind != FILL_STEPS || datagen_type(datagen, rule)->is_integer ||
        datagen_type(datagen, rule)->bits < 16)
        return;
    rule->unit = unit;
    datagen_steps(rule, ADDEND_STEPS);
}

void narrow_sums_choose(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const struct summation summation = problem->op->summation(problem);
    struct recipe *recipe = datagen->recipe;
    struct fill_rule *src = datagen_rule(datagen, summation.source, 0);
    struct fill_rule *wei = datagen_rule(datagen, summation.weights, 0);
    const double terms = greater(summation.terms, 1);
    const double parts = ceil(pow(product_likely_reach(terms) / room_for_products(problem), 2));
    if (datagen_type(datagen, src)->is_integer)
        return;
    recipe->hides_terms = parts > MOST_ROUNDS;
    src->density = 1;
    recipe->thinned = (int)(src - recipe->rules);
    recipe->parts = (int)parts;
    recipe->rounds = recipe->hides_terms ? ROUNDS_FOR_TAIL : recipe->parts;
    if (datagen_rule(datagen, PORT_SCALE, QUANTIZED_SRC) ||
        datagen_rule(datagen, PORT_SCALE, QUANTIZED_WEI))
        return;
    put_on_grid(datagen, PORT_BIAS, src->unit * wei->unit);
    put_on_grid(datagen, PORT_OLD_DST, src->unit * wei->unit);
}

void narrow_sums_thin(const struct recipe *recipe, struct tensor *tensors) {
    struct tensor *tensor = &tensors[recipe->thinned];
    const uint64_t key = random_key(recipe->rules[recipe->thinned].key, (uint64_t)recipe->parts);
    const int64_t count = recipe->parts > 1 ? shape_count(&tensor->shape) : 0;
    for (int64_t i = 0; i < count; i++) {
        if (random_below(key, (uint64_t)i, recipe->parts) != recipe->round % recipe->parts)
            tensor_set(tensor, i, 0);
    }
}

void narrow_sums_choose_rows(const struct datagen *datagen, struct fill_rule *rule, int64_t rows,
                             int64_t length) {
    struct recipe *recipe = datagen->recipe;
    if (!declaration_narrows_sums(datagen->problem) || datagen->pass != PASS_EXACT || !rows ||
        !length)
        return;
    rule->live = number_min(length, datagen->problem->declared.accumulator == DTYPE_F16 ? 16 : 4);
    if (recipe->pass != PASS_EXACT)
        return;
    const int64_t parts = number_divide_up(length, rule->live);
    const int64_t rounds = number_divide_up(parts, rows);
    rule->offset = recipe->round * rows;
    recipe->hides_terms = rounds > MOST_ROUNDS;
    recipe->rounds = recipe->hides_terms ? ROUNDS_FOR_TAIL : (int)rounds;
    recipe->row_parts = parts;
}

bool narrow_sums_is_live(const struct fill_rule *rule, int64_t row, int64_t place, int64_t length) {
    const int64_t parts = number_divide_up(length, rule->live);
    return (length - 1 - place) % parts == (rule->offset + row) % parts;
}

// The bound of such a sum is about 12 N roundoffs of one term.
void narrow_sums_note_length(const struct datagen *datagen, int64_t terms) {
    datagen->recipe->hides_terms |=
        declaration_narrows_sums(datagen->problem) &&
        12 * (double)terms * declaration_accumulator(datagen->problem).roundoff > 1;
}
