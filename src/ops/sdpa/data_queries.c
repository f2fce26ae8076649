// Aimed queries. Among many keys each has too small a share to be missed, so a query gets a
// multiple of one chosen key, which then holds about half of the row's sum.
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "ops/sdpa/bound.h"
#include "ops/sdpa/data.h"

// A score so far above the others that only the true maximum keeps it in range.
#define TOWERING 256.0

// A shorter query cannot be aimed at more than two keys: each aim spoils those before it.
enum { AMPLE_HEAD_SIZE = 32 };

enum which_key {
    NO_KEY,
    LAST_SEEN,
    FIRST_SEEN,
    ANY_SEEN,
    BLOCK_EDGE,
    NEAR_END,
    NEXT_HIDDEN,
    ANY_HIDDEN
};
enum stream { STREAM_ELEMENTS, STREAM_TARGETS };

struct kind {
    double deviation; // of the scores before aiming
    enum which_key seen, hidden;
    bool seen_towers, hidden_towers;
};

// A row of nearly equal scores shows the loss of any one key. Only the mirrored pass has scores
// whose exponentials vanish, since subnormal numbers would slow down a kernel that is timed.
static const struct kind kinds[2][QUERY_KINDS] = {
    {{0.8, LAST_SEEN, NEXT_HIDDEN},
     {0.8, FIRST_SEEN, NEXT_HIDDEN},
     {0.125},
     {0.8, ANY_SEEN, ANY_HIDDEN},
     {1, BLOCK_EDGE},
     {0.8, LAST_SEEN, ANY_HIDDEN},
     {0.8, NEAR_END, NEXT_HIDDEN}},
    {{1, LAST_SEEN, .seen_towers = true},
     {0.125},
     {0.8, LAST_SEEN, NEXT_HIDDEN},
     {1, FIRST_SEEN, .seen_towers = true},
     {4},
     {1, ANY_SEEN, .seen_towers = true},
     {1, NEAR_END, NEXT_HIDDEN, .hidden_towers = true}},
};

// One query while it is written.
struct query {
    struct attention attention;
    int64_t head, index;
    int64_t end;      // of the keys that a causal mask leaves
    int64_t constant; // see data_constant_element
    double key_rms;
    double *elements, *key;
};

static double addend_of(const struct query *query, int64_t key) {
    double addend = 0;
    attention_load_mask(&query->attention, query->head, query->index, key, 1, &addend);
    return addend;
}

// The nearest key from `start` on, in steps of 1 or -1 and round the ends, that is seen or hidden.
static int64_t find_key(const struct query *query, int64_t start, int step, bool is_seen) {
    const int64_t keys = query->attention.geometry.keys;
    if (!query->attention.mask)
        return is_seen             ? number_min(start, query->end - 1)
               : query->end < keys ? number_max(start, query->end)
                                   : -1;
    for (int64_t i = 0; i < keys; i++) {
        const int64_t key = (start + keys + i * step) % keys;
        if ((addend_of(query, key) > HIDING_ADDEND) == is_seen)
            return key;
    }
    return -1;
}

// -1 if there is no such key.
static int64_t choose_key(const struct query *query, enum which_key target, uint64_t dice) {
    const int64_t keys = query->attention.geometry.keys;
    const int64_t last = target ? find_key(query, keys - 1, -1, true) : -1;
    const int64_t any = random_below(dice, 0, number_max(last, 0) + 1);
    const int64_t block = (int64_t)16 << random_below(dice, 1, 4);
    const int64_t edge = number_max(any / block * block - random_below(dice, 2, 2), 0);
    const int64_t after = query->attention.mask ? 0 : number_min(query->end, keys - 1);
    switch (last < 0 ? NO_KEY : target) {
    case LAST_SEEN: return last;
    case FIRST_SEEN: return find_key(query, 0, 1, true);
    case ANY_SEEN: return find_key(query, any, 1, true);
    case BLOCK_EDGE: return find_key(query, edge, 1, true);
    case NEAR_END: return find_key(query, number_max(last - 1 - any % 15, 0), 1, true);
    case NEXT_HIDDEN:
        return find_key(query, number_min(last + 1, keys - 1), last + 1 < keys ? 1 : -1, false);
    case ANY_HIDDEN:
        return find_key(query, after + random_below(dice, 3, number_max(keys - after, 1)), 1,
                        false);
    default: return -1;
    }
}

static void load_key(const struct query *query, int64_t key) {
    attention_load_keys(&query->attention, attention_kv_head(&query->attention, query->head), key,
                        1, query->key);
}

// Adds the multiple of a key that gives it this score, apart from what all scores share.
static void aim(const struct query *query, int64_t key, double score) {
    const int64_t size = query->attention.geometry.head_size;
    double product = 0;
    double squares = 0;
    if (key < 0)
        return;
    load_key(query, key);
    if (query->constant >= 0)
        query->key[query->constant] = 0;
    for (int64_t i = 0; i < size; i++) {
        product += query->elements[i] * query->key[i];
        squares += query->key[i] * query->key[i];
    }
    const double addend = addend_of(query, key);
    const double wanted = (score - (addend > HIDING_ADDEND ? addend : 0)) / query->attention.factor;
    const double multiple = (wanted - product) / squares;
    if (!(squares > 0.125 * query->key_rms * query->key_rms) || !isfinite(multiple))
        return;
    for (int64_t i = 0; i < size; i++)
        query->elements[i] += multiple * query->key[i];
}

// Rows are shifted in turn to where an exponential overflows, and to where it vanishes. That also
// shows scores that are rounded. Where they may be, a shifted row shows nothing else, and so does
// not belong in the main pass. Nor does it in a backward one, whose sums run over all rows.
static void shift_scores(const struct query *query, const struct row_fill *fill, int64_t turn) {
    static const double shifts[] = {0, 0, 0, 100, -120};
    const double shift = shifts[turn % COUNT_OF(shifts)];
    if (shift == 0 || query->constant < 0 ||
        (fill->pass != PASS_MIRRORED &&
         (!problem_is_forward(fill->operands.problem) || precision_of(&fill->operands).inputs > 0 ||
          sdpa_is_quantized(query->attention.params, SDPA_KEY))))
        return;
    load_key(query, 0);
    const double element = shift / (query->attention.factor * query->key[query->constant]);
    if (fabs(query->key[query->constant]) > 0.25 * query->key_rms && isfinite(element))
        query->elements[query->constant] = element;
}

// The score that gives a key about half of the row's sum. Aiming also spreads the other scores,
// which raises that sum. A few elements cannot single a key out, and only make narrow scores
// coarser.
static double choose_height(const struct query *query) {
    const double size = (double)query->attention.geometry.head_size;
    const double even = log((double)number_max(query->end, 1));
    if (size < 8 && query->attention.params->scores_dtype != DTYPE_F32)
        return 1;
    return even + 0.5 + lesser(even * even / size, 2);
}

// A bug at the end of the keys may be in one head or one query only, so every aimed query of the
// main pass gives the two keys there a smaller share too.
static void aim_at_boundary(const struct query *query, const struct kind *kind, double height) {
    if (kind->hidden != NEXT_HIDDEN)
        aim(query, choose_key(query, NEXT_HIDDEN, 0), height - 2);
    if (kind->seen != LAST_SEEN)
        aim(query, choose_key(query, LAST_SEEN, 0), height - 2);
}

// A diagnosis may rest on one row. Were its top key the last, far too large a scale would look like
// a mask that hides the others. Each aim moves the other key's score, so they take turns.
static void aim_above(const struct query *query, int64_t top, int64_t last, double height) {
    for (int i = 0; i < 3; i++) {
        aim(query, last, height - 0.5);
        aim(query, top, height + 0.5);
    }
}

void data_write_query(const struct row_fill *fill, int64_t row, double *values) {
    const int64_t size = fill->rows.length;
    const int64_t turn = data_turn(fill, row);
    const struct kind *kind = &kinds[fill->pass == PASS_MIRRORED][turn % QUERY_KINDS];
    const uint64_t elements = random_key(row_fill_key(fill, row), STREAM_ELEMENTS);
    const uint64_t targets = random_key(row_fill_key(fill, row), STREAM_TARGETS);
    struct query query = {attention_of(&fill->operands), .key_rms = fill->rule->unit,
                          .constant = data_constant_element(fill, size), .elements = values,
                          .key = values + size};
    query.head = row / query.attention.geometry.queries;
    query.index = row % query.attention.geometry.queries;
    query.end = attention_key_end(&query.attention, query.head, query.index);

    // Magnitudes from 1 to 2 have a root mean square of 1.53.
    const double unit =
        kind->deviation / (1.53 * sqrt((double)size) * query.key_rms * query.attention.factor);
    for (int64_t i = 0; i < size; i++) {
        const double draw = 2 * random_fraction(elements, i) - 1;
        values[i] = (isfinite(unit) ? unit : 1) * (draw + copysign(1, draw));
    }
    const double height = choose_height(&query);
    const int64_t hidden = choose_key(&query, kind->hidden, targets);
    const int64_t seen = choose_key(&query, kind->seen, targets);
    // Each aim lengthens the query, which widens the bound if scores or keys may be rounded.
    const bool has_room = size >= AMPLE_HEAD_SIZE && precision_of(&fill->operands).inputs == 0 &&
                          fill->pass == PASS_MAIN && problem_is_forward(fill->operands.problem);
    if (has_room && kind->seen)
        aim_at_boundary(&query, kind, height);
    aim(&query, hidden, kind->hidden_towers ? TOWERING : height);
    aim(&query, seen, kind->seen_towers ? TOWERING : height);
    if (has_room && turn == 0 && attention_has_few_rows(&query.attention))
        aim_above(&query, choose_key(&query, ANY_SEEN, targets), seen, height);
    shift_scores(&query, fill, turn);
    for (int64_t i = 0; i < size; i++)
        values[i] = clamp(values[i], fill->rule->lowest, fill->rule->highest);
}
