// Descriptors such as mb2ic16ih14eps0.001: a batch of images, and numbers of the op's own. The
// sizes lie in the problem's window, which is the whole image.
#pragma once

#include "log/translation.h"
#include "problem/named_sizes.h"

struct image_number {
    const char *name;
    size_t offset; // in the op's parameters
    bool is_whole; // it is an int64_t, and not a float
    double usual;
};

struct image_form {
    bool has_groups;
    struct image_number numbers[5]; // ends with an empty row
};

// The two halves of an entry such as ih14. Each moves the cursor past what it has read.
bool image_syntax_read_name(const char **cursor, struct names names, int *entry,
                            struct error *error);
bool image_syntax_read_whole(const char **cursor, int64_t most, int64_t *value,
                             struct error *error);

// The parts of a `struct syntax`.
bool image_syntax_parse(const struct image_form *form, const char *text, struct problem *problem,
                        struct error *error);
void image_syntax_print(const struct image_form *form, struct text *text,
                        const struct problem *problem);
int image_syntax_get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]);
void image_syntax_set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]);
void image_syntax_name_sizes(const struct image_form *form, const struct problem *problem,
                             struct named_sizes *sizes);

// How many sizes image_syntax_get_sizes gives.
enum { IMAGE_SIZES = 4 + SPATIAL_AXES };

// Reads a logged descriptor. The main tensors must have been found.
bool image_syntax_from_log(struct translation *work);

// Adds the minibatch, the channels and `axes` spatial sizes to the dice's line.
void image_syntax_random(struct dice *dice, int channels, int axes);

// Offers `explain` the layouts with blocks of channels, and channels that fill those.
void image_syntax_suggest_blocks(struct editor *editor);
