// Which failures are named after a known library bug. The symptoms are stated, not provoked, so
// this covers kernels that the CPU at hand cannot run.
#include "support/testing.h"

#include "backend/onednn/deviations.h"
#include "support/sample.h"

#define WITH_OPERAND "--matmul --dt=s8:s8:u8 --attr-post-ops=sub:f32:per_tensor 1x2:2x3"

// The entry that a wrong result of this case gets, or "".
static const char *entry_for(const char *line, const char *kernel, struct device_info device) {
    struct sample *sample = sample_new(line, PASS_MAIN);
    const char *name = deviations_find(
        &(struct symptoms){&sample->problem, &device, kernel, STATUS_FAILED, "", "", ""});
    sample_free(sample);
    return name ? name : "";
}

TEST(an_entry_needs_its_case_its_kernel_and_its_instruction_set) {
    const struct device_info wide = {.library_version = "3.13.4", .isa = "avx512_core_bf16"};
    const struct device_info capped = {.library_version = "3.13.4", .isa = "avx2_vnni"};
    assert_string_equal(entry_for(WITH_OPERAND, "brg_matmul:avx2_vnni", wide),
                        "avx2-vnni-operand-tail");
    assert_string_equal(entry_for("--conv --dir=FWD_I --dt=u8:s8:u8 --stag=axb "
                                  "--attr-post-ops=prelu:per_oc ic4ih14oc3kh1",
                                  "brgconv_1x1:avx2_vnni", wide),
                        "avx2-vnni-operand-tail");
    assert_string_equal(entry_for(WITH_OPERAND, "brg_matmul:avx2_vnni", capped), "");
    assert_string_equal(entry_for(WITH_OPERAND, "brg_matmul:avx2_vnni_2", wide), "");
    assert_string_equal(entry_for(WITH_OPERAND, "brg_matmul:avx512_core_vnni", wide), "");
    assert_string_equal(entry_for("--matmul --dt=s8:s8:u8 --attr-post-ops=sub:f32:common 1x2:2x3",
                                  "brg_matmul:avx2_vnni", wide),
                        "");
}

TEST(a_failure_in_a_later_version_gets_no_entry) {
    const struct device_info earlier = {.library_version = "3.11.1", .isa = "avx2"};
    const struct device_info later = {.library_version = "3.14.0", .isa = "avx2"};
    const char *line = "--matmul --attr-scales=dst:per_oc 8x8:8x8";
    assert_string_equal(entry_for(line, "ref:any", earlier), "matmul-dst-scale-mask");
    assert_string_equal(entry_for(line, "ref:any", later), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_needs_its_case_its_kernel_and_its_instruction_set),
        cmocka_unit_test(a_failure_in_a_later_version_gets_no_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
