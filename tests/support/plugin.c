#include "plugin.h"

#include "tool.h"

void plugin_write(const char *path, const char *before, const char *body, const char *members) {
    struct text source = {0};
    text_printf(&source,
                "#include <dnnprobe/plugin.h>\n#include <math.h>\n#include <stdio.h>\n"
                "#include <stdlib.h>\n%s\n"
                "static const char *run(const struct dnnprobe_call *call) {\n"
                "const struct dnnprobe_tensor *src = dnnprobe_find(call, \"src\"),\n"
                "    *wei = dnnprobe_find(call, \"wei\"), *dst = dnnprobe_find(call, \"dst\");\n"
                "const int64_t M = dst->dims[0], N = dst->dims[1], K = src->dims[1];\n"
                "const float *a = (const float *)src->data, *b = (const float *)wei->data;\n"
                "float *c = (float *)dst->data;\n"
                "(void)M, (void)N, (void)K, (void)a, (void)b, (void)c;\n%s\nreturn NULL;\n}\n"
                "static const struct dnnprobe_kernel kernels[] = {\n"
                "    {.name = \"mine\", .op = \"matmul\", .run = run, %s}};\n"
                "DNNPROBE_EXPORT(kernels)\n",
                before, body, members);
    tool_write_text(path, source.data);
    text_free(&source);
}
