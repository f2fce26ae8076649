// Data types, tags, layouts, broadcasting and guarded buffers.
#include "support/testing.h"

#include "base/bulk.h"
#include "base/number.h"
#include "base/random.h"
#include "tensor/broadcast.h"
#include "tensor/buffer.h"
#include "tensor/pack.h"
#include "tensor/tag.h"

static double decode(enum dtype dtype, unsigned code) {
    const uint16_t half = (uint16_t)code;
    const uint8_t byte = (uint8_t)code;
    double value = 0;
    dtype_load(dtype, dtype_size(dtype) == 2 ? (const void *)&half : &byte, 0, 1, 1, &value);
    return value;
}

static unsigned encode(enum dtype dtype, double value) {
    uint16_t half = 0;
    uint8_t byte = 0;
    dtype_store(dtype, dtype_size(dtype) == 2 ? (void *)&half : &byte, 0, 1, &value);
    return (unsigned)half | byte;
}

static const enum dtype small_floats[] = {DTYPE_BF16,    DTYPE_F16,     DTYPE_F8_E5M2,
                                          DTYPE_F8_E4M3, DTYPE_F4_E2M1, DTYPE_F4_E3M0};

TEST(known_codes_have_their_values) {
    assert_exactly(decode(DTYPE_F16, 0x3C00), 1);
    assert_exactly(decode(DTYPE_F16, 0x0001), 0x1p-24);
    assert_exactly(decode(DTYPE_F16, 0xFBFF), -65504);
    assert_exactly(decode(DTYPE_F16, 0x7C00), INFINITY);
    assert_exactly(decode(DTYPE_BF16, 0x4049), 3.140625);
    assert_exactly(decode(DTYPE_F8_E5M2, 0x7B), 57344);
    assert_exactly(decode(DTYPE_F8_E4M3, 0x7E), 448);
    assert_exactly(decode(DTYPE_F8_E4M3, 0x01), 0x1p-9);
    assert_true(isnan(decode(DTYPE_F8_E4M3, 0x7F)));
    assert_exactly(decode(DTYPE_F4_E2M1, 0x1), 0.5);
    assert_exactly(decode(DTYPE_F4_E2M1, 0xF), -6);
    assert_exactly(decode(DTYPE_F4_E3M0, 0x1), 0.25);
    assert_exactly(decode(DTYPE_E8M0, 130), 8);
    assert_exactly(decode(DTYPE_S4, 0x8), -8);
    assert_exactly(decode(DTYPE_U4, 0xF), 15);
}

TEST(every_code_of_every_small_type_survives_a_round_trip) {
    for (enum dtype dtype = DTYPE_F32; dtype < DTYPE_COUNT; dtype++) {
        for (unsigned code = 0;
             dtype_info(dtype)->bits <= 16 && code < 1U << dtype_info(dtype)->bits; code++) {
            const double value = decode(dtype, code);
            if (isnan(value))
                assert_true(isnan(decode(dtype, encode(dtype, value))));
            else
                assert_int_equal(encode(dtype, value), code);
        }
    }
}

TEST(every_tie_goes_to_the_even_code_and_its_neighbours_to_the_nearer) {
    for (int i = 0; i < COUNT_OF(small_floats); i++) {
        const enum dtype dtype = small_floats[i];
        for (unsigned code = 0; decode(dtype, code) < dtype_info(dtype)->highest; code++) {
            const double tie = (decode(dtype, code) + decode(dtype, code + 1)) / 2;
            assert_int_equal(encode(dtype, nextafter(tie, 0)), code);
            assert_int_equal(encode(dtype, nextafter(tie, INFINITY)), code + 1);
            // With no mantissa there is no even neighbour.
            if (dtype != DTYPE_F4_E3M0)
                assert_int_equal(encode(dtype, tie), code + code % 2);
        }
    }
}

TEST(integers_round_to_even_and_saturate) {
    assert_exactly(dtype_round_one(DTYPE_S8, 2.5), 2);
    assert_exactly(dtype_round_one(DTYPE_S8, -3.5), -4);
    assert_exactly(dtype_round_one(DTYPE_S8, -1e9), -128);
    assert_exactly(dtype_round_one(DTYPE_U8, 255.5), 255);
    assert_exactly(dtype_round_one(DTYPE_U8, -0.6), 0);
    assert_exactly(dtype_round_one(DTYPE_S32, 1e10), 2147483647);
    assert_exactly(dtype_round_one(DTYPE_F16, 65520), INFINITY);
    assert_exactly(dtype_round_one(DTYPE_F16, 65519.9), 65504);
}

TEST(tags_resolve_to_letters) {
    static const struct {
        const char *tag;
        int rank;
        const char *letters;
    } rows[] = {
        {"axb", 2, "ab"},
        {"axb", 5, "acdeb"},
        {"abx", 1, "a"},
        {"xba", 4, "cdba"},
        {"aBx16b", 3, "aBc16b"},
        {"abxc", 5, "abdec"},
        {"nhwc", 4, "acdb"},
        {"nChw8c", 4, "aBcd8b"},
        {"hwio", 4, "cdba"},
        {"nc", 2, "ab"},
        {"any", 3, "any"},
        {"x", 1, "a"},
        {"gOIhw16i16o", 5, "aBCde16c16b"},
        {"BA16a64b4a", 2, "BA16a64b4a"},
        {"ABx16a16b", 1, "A16a"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct tag tag;
        struct error error;
        assert_true(tag_parse(rows[i].tag, &tag, &error));
        assert_true(tag_resolve(&tag, rows[i].rank, &tag, &error));
        assert_string_equal(tag.text, rows[i].letters);
    }
}

TEST(malformed_tags_are_refused) {
    static const char *const tags[] = {
        "abd", "aab", "aB",  "ab16b", "aB16", "aB0b", "aBc16b9999999999999999999b",
        "a-b", "zz",  "axxb"};
    for (int i = 0; i < COUNT_OF(tags); i++) {
        struct tag tag;
        struct error error;
        assert_false(tag_parse(tags[i], &tag, &error));
    }
}

// AB2a4b2a on 5x6: blocks of 4x4, with a split in two levels.
static struct layout blocked_layout(enum dtype dtype) {
    return (struct layout){dtype, {2, {5, 6}}, {2, {8, 8}}, {32, 16},
                           3,     {2, 4, 2},   {0, 1, 0},   64 * (size_t)dtype_size(dtype)};
}

TEST(blocked_offsets_match_those_worked_out_by_hand) {
    const struct layout layout = blocked_layout(DTYPE_U8);
    assert_int_equal(layout_offset(&layout, 1 * 6 + 0), 1);
    assert_int_equal(layout_offset(&layout, 0 * 6 + 1), 2);
    assert_int_equal(layout_offset(&layout, 2 * 6 + 0), 8);
    assert_int_equal(layout_offset(&layout, 3 * 6 + 5), 16 + 8 + 2 + 1);
    assert_int_equal(layout_offset(&layout, 4 * 6 + 4), 48);
    assert_int_equal(layout_span(&layout), 64);
    assert_true(layout_has_padding(&layout));
}

// Axes in a random order, with gaps.
static struct layout random_layout(uint64_t key, enum dtype dtype) {
    struct layout layout = {.dtype = dtype, .shape.rank = 1 + random_below(key, 0, 4)};
    const int64_t rank = layout.shape.rank;
    const int64_t first = random_below(key, 1, rank);
    int64_t stride = 1;
    for (int64_t i = 0; i < rank; i++) {
        const int64_t axis = key % 2 ? (first + i) % rank : (first + rank - i) % rank;
        layout.shape.dims[axis] = 1 + random_below(key, (uint64_t)(10 + i),
                                                   rank == 1   ? 3000
                                                   : rank == 2 ? 200
                                                               : 20);
        layout.strides[axis] = stride;
        stride = stride * layout.shape.dims[axis] + random_below(key, (uint64_t)(20 + i), 2);
    }
    layout.padded = layout.shape;
    layout.bytes = layout_span(&layout);
    return layout;
}

static void assert_packs(const struct layout *layout, uint64_t seed) {
    const enum dtype dtype = layout->dtype;
    struct tensor tensor;
    struct tensor back;
    assert_true(tensor_create(&tensor, dtype, &layout->shape) &&
                tensor_create(&back, dtype, &layout->shape));
    for (int64_t i = 0; i < shape_count(&layout->shape); i++)
        tensor_set(&tensor, i,
                   (double)random_below(seed, (uint64_t)i, dtype == DTYPE_U4 ? 16 : 256));
    uint8_t *packed = memory_new(layout->bytes, 1);
    pack_tensor(&tensor, layout, packed);
    const struct tensor view = {.dtype = dtype, .data = packed};
    for (int64_t i = 0; i < shape_count(&layout->shape); i++) {
        const int64_t offset = layout_offset(layout, i);
        assert_exactly(dtype == DTYPE_U4 ? packed[offset / 2] >> (offset % 2 * 4) & 15
                                         : tensor_get(&view, offset),
                       tensor_get(&tensor, i));
    }
    pack_extract(packed, layout, &back);
    assert_memory_equal(back.data, tensor.data, tensor_bytes(&tensor));
    free(packed);
    tensor_free(&tensor);
    tensor_free(&back);
}

TEST(packing_puts_each_element_at_its_offset_and_extracting_undoes_it) {
    static const enum dtype dtypes[] = {DTYPE_U8, DTYPE_BF16, DTYPE_F32, DTYPE_F64, DTYPE_U4};
    for (uint64_t seed = 0; seed < 150; seed++) {
        const enum dtype dtype = dtypes[seed % 5];
        const struct layout layout =
            seed < 5 ? blocked_layout(dtype) : random_layout(random_key(seed, 0), dtype);
        assert_packs(&layout, seed);
    }
}

TEST(packing_transposes_images_with_any_number_of_channels) {
    static const enum dtype dtypes[] = {DTYPE_U8, DTYPE_BF16, DTYPE_F32, DTYPE_U4};
    static const int64_t channels[] = {9, 18, 67, 262};
    for (int i = 0; i < COUNT_OF(dtypes) * COUNT_OF(channels); i++) {
        const struct shape shape = {3, {3, channels[i % COUNT_OF(channels)], 37}};
        const struct layout layout =
            layout_plain(dtypes[i / COUNT_OF(channels)], &shape, &(struct tag){"acb"});
        assert_packs(&layout, (uint64_t)i);
    }
}

// BA4a16bNa, where N rows are adjacent: each N takes another of the vector paths.
TEST(packing_interleaves_rows_up_to_the_ragged_edges) {
    static const enum dtype dtypes[] = {DTYPE_U8, DTYPE_BF16, DTYPE_F32, DTYPE_U4};
    static const int64_t sizes[][2] = {{64, 64}, {68, 1056}, {67, 35}, {9, 1030}, {130, 17}};
    for (int i = 0; i < COUNT_OF(dtypes) * COUNT_OF(sizes); i++) {
        for (int64_t adjacent = 1; adjacent <= 16; adjacent *= 2) {
            const int64_t *size = sizes[i % COUNT_OF(sizes)];
            const int64_t rows = number_divide_up(size[0], 4 * adjacent) * 4 * adjacent;
            const int64_t columns = number_divide_up(size[1], 16) * 16;
            struct layout layout = {dtypes[i / COUNT_OF(sizes)],
                                    {2, {size[0], size[1]}},
                                    {2, {rows, columns}},
                                    {64 * adjacent, 16 * rows},
                                    3,
                                    {4, 16, adjacent},
                                    {0, 1, 0}};
            layout.bytes = layout_span(&layout);
            assert_packs(&layout, (uint64_t)i);
        }
    }
}

TEST(a_large_buffer_keeps_its_contents_wherever_it_moves) {
    static const enum placement placements[] = {PLACED_INSIDE, PLACED_AT_END, PLACED_INSIDE,
                                                PLACED_AT_START};
    struct buffer buffer;
    assert_true(buffer_create_movable(&buffer, 1500001));
    for (size_t i = 0; i < buffer.bytes; i++)
        buffer.data[i] = (unsigned char)random_bits(1, (uint32_t)i);
    const uint64_t checksum = buffer_checksum(&buffer);
    for (int i = 0; i < COUNT_OF(placements); i++) {
        buffer_move(&buffer, placements[i], 3, true);
        assert_int_equal(buffer_checksum(&buffer), checksum);
    }
    buffer_free(&buffer);
}

// More blocks than the region keeps track of, so that some come from malloc.
TEST(bulk_blocks_are_aligned_and_never_overlap_as_they_come_and_go) {
    enum { BLOCKS = 200, PAGE = 4096 };
    unsigned char *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};
    for (uint64_t step = 0; step < 5 * (uint64_t)BLOCKS; step++) {
        const int64_t i =
            step < 4 * (uint64_t)BLOCKS ? random_below(1, step, BLOCKS) : (int64_t)(step % BLOCKS);
        for (size_t at = 0; at < sizes[i]; at += PAGE)
            assert_int_equal(blocks[i][at], i);
        bulk_free(blocks[i]);
        if (step % 100 == 0)
            bulk_release_freed();
        if (step >= 4 * (uint64_t)BLOCKS)
            continue;
        sizes[i] = (size_t)random_below(2, step, 500000);
        blocks[i] = bulk_new(sizes[i]);
        assert_true(blocks[i] && (uintptr_t)blocks[i] % PAGE == 0);
        memset(blocks[i], (int)i, sizes[i]);
    }
}

TEST(broadcasting_agrees_with_dividing_each_coordinate) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct shape view = {.rank = 1 + random_below(seed, 0, 4)};
        struct shape over = view;
        for (int axis = 0; axis < view.rank; axis++) {
            view.dims[axis] = 1 + random_below(seed, (uint64_t)axis + 1, 3);
            over.dims[axis] = view.dims[axis] * (random_below(seed, (uint64_t)axis + 9, 2) ? 1 : 3);
        }
        struct tensor tensor;
        assert_true(tensor_create(&tensor, DTYPE_F32, &view));
        for (int64_t i = 0; i < shape_count(&view); i++)
            tensor_set(&tensor, i, (double)i);
        const struct broadcast broadcast = broadcast_over(&tensor, &view, &over);
        const int64_t start = random_below(seed, 20, shape_count(&over));
        double *values = memory_new((size_t)shape_count(&over), sizeof *values);
        broadcast_load(&broadcast, start, shape_count(&over) - start, values);
        for (int64_t i = start; i < shape_count(&over); i++) {
            int64_t position[MAX_RANK];
            int64_t source = 0;
            shape_locate(&over, i, position);
            for (int axis = 0; axis < view.rank; axis++)
                source =
                    source * view.dims[axis] + position[axis] / (over.dims[axis] / view.dims[axis]);
            assert_exactly(values[i - start], (double)source);
            assert_exactly(broadcast_get(&broadcast, i), (double)source);
        }
        free(values);
        tensor_free(&tensor);
    }
}

TEST(guards_begin_at_the_first_byte_outside_an_odd_sized_buffer) {
    struct buffer buffer;
    int64_t offset = 0;
    assert_true(buffer_create(&buffer, 13));
    buffer_arm(&buffer, POISON_FIRST);
    memset(buffer.data, 7, buffer.bytes);
    assert_false(buffer_is_breached(&buffer, POISON_FIRST, &offset));
    const uint64_t checksum = buffer_checksum(&buffer);
    buffer.data[12] = 8;
    assert_true(buffer_checksum(&buffer) != checksum);
    buffer.data[13] = 0;
    assert_true(buffer_is_breached(&buffer, POISON_FIRST, &offset));
    assert_int_equal(offset, 13);
    buffer_free(&buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_codes_have_their_values),
        cmocka_unit_test(every_code_of_every_small_type_survives_a_round_trip),
        cmocka_unit_test(every_tie_goes_to_the_even_code_and_its_neighbours_to_the_nearer),
        cmocka_unit_test(integers_round_to_even_and_saturate),
        cmocka_unit_test(tags_resolve_to_letters),
        cmocka_unit_test(malformed_tags_are_refused),
        cmocka_unit_test(blocked_offsets_match_those_worked_out_by_hand),
        cmocka_unit_test(packing_puts_each_element_at_its_offset_and_extracting_undoes_it),
        cmocka_unit_test(packing_transposes_images_with_any_number_of_channels),
        cmocka_unit_test(packing_interleaves_rows_up_to_the_ragged_edges),
        cmocka_unit_test(a_large_buffer_keeps_its_contents_wherever_it_moves),
        cmocka_unit_test(bulk_blocks_are_aligned_and_never_overlap_as_they_come_and_go),
        cmocka_unit_test(broadcasting_agrees_with_dividing_each_coordinate),
        cmocka_unit_test(guards_begin_at_the_first_byte_outside_an_odd_sized_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
