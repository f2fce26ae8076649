#include "backend/onednn/isa.h"

#include "base/memory.h"

// Values of dnnl_cpu_isa_t, which are sets of bits. They are given as numbers, because the
// headers that dnnprobe is built with may not have the newest.
enum {
    ISA_AVX2_VNNI = 0xF,
    ISA_AVX2_VNNI_2 = 0x1F,
    ISA_AVX512_CORE = 0x27,
    ISA_AVX512_CORE_VNNI = 0x67,
    ISA_AVX512_CORE_FP16 = 0x1EF,
};

static const struct {
    unsigned bits;
    const char *name;
} isas[] = {
    {0x22FFF, "avx10_2_512_amx_2"},
    {0x1FEF, "avx512_core_amx_fp16"},
    {0xFEF, "avx512_core_amx"},
    {0x201FF, "avx10_2_512"},
    {ISA_AVX512_CORE_FP16, "avx512_core_fp16"},
    {0xE7, "avx512_core_bf16"},
    {ISA_AVX512_CORE_VNNI, "avx512_core_vnni"},
    {ISA_AVX512_CORE, "avx512_core"},
    {ISA_AVX2_VNNI_2, "avx2_vnni_2"},
    {ISA_AVX2_VNNI, "avx2_vnni"},
    {0x7, "avx2"},
    {0x3, "avx"},
    {0x1, "sse41"},
};

static bool includes(unsigned isa, unsigned bits) {
    return (isa & bits) == bits;
}

void isa_read(struct device *device) {
    // The C API does not say what a GPU has, so no refusal is put down to the machine.
    if (device->has_gpu_kernels) {
        device->isa_name = "gpu";
        device->features = (struct isa_features){true, true, true, true};
        return;
    }
#ifdef __x86_64__
    const unsigned isa = device->api.get_effective_cpu_isa();
#else
    const unsigned isa = 0;
#endif
    device->isa_name = "generic";
    for (int i = COUNT_OF(isas) - 1; i >= 0; i--) {
        if (includes(isa, isas[i].bits))
            device->isa_name = isas[i].name;
    }
    device->features = (struct isa_features){
        .bf16 = includes(isa, ISA_AVX512_CORE) || includes(isa, ISA_AVX2_VNNI_2),
        .f16 = includes(isa, ISA_AVX512_CORE_FP16) || includes(isa, ISA_AVX2_VNNI_2),
        .f8 = includes(isa, ISA_AVX512_CORE_FP16),
        .vnni = isa == 0 || includes(isa, ISA_AVX512_CORE_VNNI) || includes(isa, ISA_AVX2_VNNI),
    };
}
