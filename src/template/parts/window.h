// A window that slides over one to three spatial axes, and how many taps it has.
struct window {
    int rank;
    int64_t taps, kernel[3], stride[3], dilation[3], padding[3];
};
static struct window window_of(const struct dnnprobe_call *call);
// Where a tap lies within one channel of `image`, or -1 in the padding. The window has a place for
// each position of `places`, and both `place` and `tap` count in row-major order.
static int64_t tap_offset(const struct window *window, const struct dnnprobe_tensor *image,
                          const struct dnnprobe_tensor *places, int64_t place, int64_t tap);

static struct window window_of(const struct dnnprobe_call *call) {
    struct window window = {.rank = dnnprobe_find_parameter(call, "kernel")->count, .taps = 1};
    for (int i = 0; i < window.rank; i++) {
        window.kernel[i] = (int64_t)dnnprobe_number(call, "kernel", i);
        window.stride[i] = (int64_t)dnnprobe_number(call, "stride", i);
        window.dilation[i] = (int64_t)dnnprobe_number(call, "dilation", i); // 1 for no gaps
        window.padding[i] = (int64_t)dnnprobe_number(call, "padding", i);   // before the image
        window.taps *= window.kernel[i];
    }
    return window;
}

static int64_t tap_offset(const struct window *window, const struct dnnprobe_tensor *image,
                          const struct dnnprobe_tensor *places, int64_t place, int64_t tap) {
    int64_t at = 0;
    for (int i = window->rank - 1; i >= 0; i--) {
        const int64_t x = place % places->dims[2 + i] * window->stride[i] +
                          tap % window->kernel[i] * window->dilation[i] - window->padding[i];
        if (x < 0 || x >= image->dims[2 + i])
            return -1;
        at += x * image->strides[2 + i];
        place /= places->dims[2 + i];
        tap /= window->kernel[i];
    }
    return at;
}
