// The product of a tensor's dimensions from `axis` on.
static int64_t count_from(const struct dnnprobe_tensor *tensor, int axis);
// Where `tensor` holds the element that is number `i` of `whole`, counted in row-major order. It
// follows the strides, and broadcasts dimensions of 1.
static int64_t offset(const struct dnnprobe_tensor *tensor, const struct dnnprobe_tensor *whole,
                      int64_t i);

static int64_t count_from(const struct dnnprobe_tensor *tensor, int axis) {
    int64_t count = 1;
    while (axis < tensor->rank)
        count *= tensor->dims[axis++];
    return count;
}

static int64_t offset(const struct dnnprobe_tensor *tensor, const struct dnnprobe_tensor *whole,
                      int64_t i) {
    int64_t at = 0;
    for (int axis = whole->rank - 1; axis >= 0; i /= whole->dims[axis--])
        at += tensor->dims[axis] == 1 ? 0 : i % whole->dims[axis] * tensor->strides[axis];
    return at;
}
