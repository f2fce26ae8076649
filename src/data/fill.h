// Fills a tensor from a rule. An element depends on the rule and on its index, and on nothing else.
#pragma once

#include "tensor/tensor.h"

enum fill_kind {
    FILL_NONE,
    FILL_CONSTANT, // `unit`
    FILL_OCTAVE,   // magnitudes from `unit` upward, with every bit of the mantissa in use
    FILL_STEPS,    // `center` plus or minus a whole number of units, at least one
    FILL_POWERS,   // `unit` times 1, 2 or 4
    FILL_ROWS,     // by the op's own `write_row`; see data/row_fill.h
    FILL_LIST,     // the values of `list` in a scattered order, each for `stride` neighbours
    FILL_ONE_HOT,  // in each run of `length`, one element is `unit` and the rest are zero
};

// The NaNs of a list take these forms in turn: every bit set, of either sign; signalling; and
// quiet.
enum { FILL_NAN_KINDS = 4 };

struct row_fill;
typedef void row_writer(const struct row_fill *fill, int64_t row, double *values);

struct fill_rule {
    enum fill_kind kind;
    uint64_t key;
    double unit;
    int octaves;       // with FILL_OCTAVE: how many, from `unit` upward
    enum dtype coarse; // if set, floats have no more bits than this type
    double center;
    const struct tensor *centers; // if set, these zero points are added to the center
    double above, below; // how many steps each way; with FILL_OCTAVE, the odds of each sign
    double density;      // the share of elements that leave the center
    bool negated;
    bool spread; // for values per channel: no two that are near each other are alike

    // If `length` is set, the second half of each run of that many elements, `stride` apart, mostly
    // has the opposite signs of the first half.
    int64_t length, stride;

    double lowest, highest; // values are clamped to these
    int64_t extremes;       // how often each of `lowest` and `highest` is planted

    const double *list;
    int list_count;
    // If set, of each `length` values in turn only this many are read, and the rest repeat them.
    // With FILL_ROWS, see data/narrow_sums.h.
    int64_t live;
    // With FILL_LIST, where in its order to start. With FILL_ONE_HOT, how far the element moves
    // from one run to the next; `negated` then gives every other run the opposite sign.
    int64_t offset;

    bool has_non_finite; // some lines along `line_axis` hold NaN or infinity
    int line_axis;
    double setting;        // for a writer to use as it likes
    row_writer *write_row; // with FILL_ROWS, which lie along that axis too
    void (*write_tensor)(const struct row_fill *fill); // or this, for rows that are no lines
};

void fill_tensor(struct tensor *tensor, const struct fill_rule *rule);

// With FILL_LIST: which of its values an element gets.
int fill_place_in_list(const struct fill_rule *rule, int64_t index);

// The last step of that, for a tensor that was filled in another way.
void fill_plant_non_finite(struct tensor *tensor, const struct fill_rule *rule);
