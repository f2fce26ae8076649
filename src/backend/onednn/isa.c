#include "backend/onednn/isa.h"

#include <string.h>

#include "backend/onednn/descriptor.h"
#include "backend/onednn/dispatch.h"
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

// A list of these has the widest first, and ends with one that every set includes.
struct named_isa {
    unsigned bits;
    const char *name;
};

static const struct named_isa x86_isas[] = {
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
    {0, "generic"},
};

static const struct named_isa aarch64_isas[] = {
    {0x27, "sve_512"}, {0x7, "sve_256"}, {0x3, "sve_128"}, {0x1, "advanced_simd"}, {0, "generic"},
};

static bool includes(unsigned isa, unsigned bits) {
    return (isa & bits) == bits;
}

const char *isa_name(enum architecture architecture, unsigned isa) {
    const struct named_isa *named = architecture == ARCHITECTURE_AARCH64 ? aarch64_isas : x86_isas;
    while (!includes(isa, named->bits))
        named++;
    return named->name;
}

static bool reaches_reference_kernel(const struct api *api, dnnl_primitive_desc_t kernels) {
    do {
        const char *name = NULL;
        api->primitive_desc_query(kernels, dnnl_query_impl_info_str, 0, &name);
        if (name && strstr(name, "ref"))
            return true;
    } while (api->primitive_desc_next_impl(kernels) == dnnl_success);
    return false;
}

#define FIND(device, name) ((__typeof__(dnnl_##name) *)api_require(&(device)->api, "dnnl_" #name))

// Each of these offers the library a problem, and leaves `kernels` NULL if it is refused.
typedef void offer(const struct device *device, const_dnnl_memory_desc_t data,
                   dnnl_primitive_desc_t *kernels);

static void offer_relu(const struct device *device, const_dnnl_memory_desc_t data,
                       dnnl_primitive_desc_t *kernels) {
    FIND(device, eltwise_forward_primitive_desc_create)
    (kernels, device->engine, dnnl_forward_inference, dnnl_eltwise_relu, data, data, 0, 0, NULL);
}

static void offer_training(const struct device *device, const_dnnl_memory_desc_t data,
                           dnnl_primitive_desc_t *kernels) {
    FIND(device, batch_normalization_forward_primitive_desc_create)
    (kernels, device->engine, dnnl_forward_training, data, data, 1, 0, NULL);
}

static bool probe(struct device *device, enum dtype dtype, offer *offer_problem) {
    const struct api *api = &device->api;
    const off_t declines = dispatch_mark(device);
    const dnnl_dims_t sizes = {2, 2};
    dnnl_memory_desc_t data = NULL;
    dnnl_primitive_desc_t kernels = NULL;
    if (api->memory_desc_create_with_tag(&data, 2, sizes, descriptor_dtype(dtype), dnnl_ab) ==
        dnnl_success) {
        offer_problem(device, data, &kernels);
        api->memory_desc_destroy(data);
    }
    const bool is_taken = kernels && reaches_reference_kernel(api, kernels);
    if (kernels)
        api->primitive_desc_destroy(kernels);
    dispatch_forget_since(device, declines);
    return is_taken;
}

bool isa_probe_type(struct device *device, enum dtype dtype) {
    return probe(device, dtype, offer_relu);
}

bool isa_probe_training(struct device *device, enum dtype dtype) {
    return probe(device, dtype, offer_training);
}

// On AArch64 the types depend on extensions that the instruction set's name leaves open, and on
// whether the library was built with the Arm Compute Library.
static struct isa_features probe_features(struct device *device) {
    return (struct isa_features){.bf16 = isa_probe_type(device, DTYPE_BF16),
                                 .f16 = isa_probe_type(device, DTYPE_F16),
                                 .f8 = isa_probe_type(device, DTYPE_F8_E5M2),
                                 .vnni = true};
}

void isa_read(struct device *device) {
    // The C API does not say what a GPU has, so no refusal is put down to the machine.
    if (device->has_gpu_kernels) {
        device->isa_name = "gpu";
        device->features = (struct isa_features){true, true, true, true};
        return;
    }
    const unsigned isa = device->api.get_effective_cpu_isa();
    device->isa_name = isa_name(THIS_ARCHITECTURE, isa);
    if (THIS_ARCHITECTURE == ARCHITECTURE_AARCH64) {
        device->features = probe_features(device);
        return;
    }
    device->features = (struct isa_features){
        .bf16 = includes(isa, ISA_AVX512_CORE) || includes(isa, ISA_AVX2_VNNI_2),
        .f16 = includes(isa, ISA_AVX512_CORE_FP16) || includes(isa, ISA_AVX2_VNNI_2),
        .f8 = includes(isa, ISA_AVX512_CORE_FP16),
        .vnni = isa == 0 || includes(isa, ISA_AVX512_CORE_VNNI) || includes(isa, ISA_AVX2_VNNI),
    };
}
