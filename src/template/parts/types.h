// Read and write an element in f32, bf16, f16, s32, s8 or u8. Integers saturate.
static double load(const struct dnnprobe_tensor *tensor, int64_t at);
static void store(const struct dnnprobe_tensor *tensor, int64_t at, double x);

// A float of 16 bits, with `digits` of them in its mantissa.
static double widen(int bits, int digits) {
    const int top = 0x7FFF >> digits, exponent = (bits >> digits) & top, one = 1 << digits;
    const int mantissa = bits & (one - 1);
    const double size = exponent == top ? (mantissa ? NAN : INFINITY)
                        : exponent      ? ldexp(one + mantissa, exponent - top / 2 - digits)
                                        : ldexp(mantissa, 1 - top / 2 - digits);
    return bits >> 15 ? -size : size;
}

static uint16_t narrow(double x, int digits) {
    const int top = 0x7FFF >> digits, sign = signbit(x) ? 0x8000 : 0;
    if (!isfinite(x))
        return (uint16_t)(sign | (isnan(x) ? 0x7FFF : top << digits));
    const int exponent = (int)fmax(logb(x), 1 - (top >> 1));
    const double steps = rint(ldexp(fabs(x), digits - exponent));
    const double bits = ldexp(exponent + (top >> 1) - 1, digits) + steps;
    return (uint16_t)(sign | (int)fmin(bits, top << digits));
}

static double load(const struct dnnprobe_tensor *tensor, int64_t at) {
    switch (tensor->type) {
    case DNNPROBE_BF16: return widen(((const uint16_t *)tensor->data)[at], 7);
    case DNNPROBE_F16: return widen(((const uint16_t *)tensor->data)[at], 10);
    case DNNPROBE_S32: return ((const int32_t *)tensor->data)[at];
    case DNNPROBE_S8: return ((const int8_t *)tensor->data)[at];
    case DNNPROBE_U8: return ((const uint8_t *)tensor->data)[at];
    default: return ((const float *)tensor->data)[at];
    }
}

static double saturate(double x, double low, double high) {
    return rint(fmin(fmax(x, low), high));
}

static void store(const struct dnnprobe_tensor *tensor, int64_t at, double x) {
    void *data = tensor->data;
    switch (tensor->type) {
    case DNNPROBE_BF16: ((uint16_t *)data)[at] = narrow(x, 7); break;
    case DNNPROBE_F16: ((uint16_t *)data)[at] = narrow(x, 10); break;
    case DNNPROBE_S32: ((int32_t *)data)[at] = (int32_t)saturate(x, INT32_MIN, INT32_MAX); break;
    case DNNPROBE_S8: ((int8_t *)data)[at] = (int8_t)saturate(x, INT8_MIN, INT8_MAX); break;
    case DNNPROBE_U8: ((uint8_t *)data)[at] = (uint8_t)saturate(x, 0, UINT8_MAX); break;
    default: ((float *)data)[at] = (float)x;
    }
}
