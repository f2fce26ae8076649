// The charts of the HTML report, as a browser draws them.
#include "support/testing.h"

#include "support/plugin.h"
#include "support/tool.h"

#define TIMED "--mode=P --fix-times-per-prb=1"

// Opens r.html with a script after its own, and returns the lines that it gives to `say`. `show`
// says the text of the elements that a selector finds, and `choose` works a control.
static const char *browse(const char *script) {
    struct text text = {0};
    text_printf(
        &text,
        "<script>const said = [];\n"
        "const say = (line) => said.push(line);\n"
        "const all = (selector) => Array.from(document.querySelectorAll(selector));\n"
        "const show = (selector) => say(all(selector).map((e) => e.textContent).join('|'));\n"
        "function choose(id, value) {\n"
        "  document.getElementById(id).value = value;\n"
        "  document.getElementById(id).dispatchEvent(new Event('change'));\n"
        "}\n"
        "%s\n"
        "say(/NaN|undefined|Infinity/.test(document.getElementById('views').innerHTML)"
        " ? 'bad numbers' : 'end');\n"
        "document.body.textContent = said.map((line) => '\\n= ' + line).join('') + '\\n';\n"
        "</script>",
        script);
    tool_write_text("script", text.data);
    text_free(&text);
    return tool_shell(
               "cat r.html script >driven.html; env -u LD_LIBRARY_PATH chromium --headless "
               "--no-sandbox --disable-gpu --disable-background-networking "
               "--user-data-dir=profile --dump-dom driven.html 2>/dev/null | sed -n 's/^= //p'")
        ->output;
}

// Gives the cases of `name`.json one kernel and quiet times, and then applies a sed script.
static void make_page(const char *names, const char *edit) {
    tool_shell("sed -i -E -e 's/(\"kernel\": \")[^\"]*/\\1usual/g; s/\"disturbed\": "
               "true/\"disturbed\": false/'"
               " -e '%s' %s; \"$DNNPROBE\" report %s --html=r.html",
               edit, names, names);
}

TEST(sweeps_get_a_line_for_each_other_setting) {
    tool_require("chromium");
    tool_shell("\"$DNNPROBE\" run " TIMED " --threads=1,2 --matmul --attr-post-ops=,relu "
               "'1..16*2x8:8x4' --reset --conv 'mb1ic2ih4..10+2oc2kh3' "
               "--eltwise 'N=2..32*4xN' --json=r.json");
    make_page("r.json", "/threads=1 [^\"]*relu (8|16)x8:8x4\"/ s/usual/other/");
    assert_string_equal(
        browse("show('#sweeps strong'); show('#sweeps figure:first-child .legend span span');\n"
               "show('#sweeps .label:not([transform])'); show('#sweeps .notes p');\n"
               "say(all('#sweeps .chart .line').map((line) => line.points.length).join());\n"
               "say(all('#sweeps .chart .ring').length);\n"
               "all('#sweeps .chart .mark')[1].dispatchEvent(new Event('click'));\n"
               "show('tr.case:focus td:nth-child(2)');\n"
               "choose('sweep-axis', 'threads'); choose('sweep-measure', 2);\n"
               "document.getElementById('search').value = 'm=2'; choose('result', '');\n"
               "show('#sweeps strong'); say(all('#sweeps .chart .line').length);"),
        "matmul: GFLOP/s against m|conv: GFLOP/s against ih|eltwise: GB/s against dim0\n"
        "1 thread, no attr_post_ops|1 thread, attr_post_ops=relu|2 threads, no attr_post_ops|"
        "2 threads, attr_post_ops=relu|the kernel changes\n"
        "m (log scale)|ih = iw|dim0 = dim1 (log scale)\n"
        "At m=8 for 1 thread, attr_post_ops=relu: usual → other\n"
        "5,5,5,5,4,4,3,3\n1\n--matmul 2x8:8x4\nmatmul: median time against threads\n2\nend\n");
}

TEST(a_sweep_s_line_breaks_where_a_case_was_skipped_or_failed) {
    tool_require("chromium");
    plugin_write("mine.c",
                 "static const char *setup(struct dnnprobe_call *call) {"
                 "return dnnprobe_find(call, \"dst\")->dims[0] == 4 ? \"not 4\" : NULL; }",
                 PLUGIN_MATMUL "c[0] += M == 32;", ".setup = setup");
    tool_shell("\"$DNNPROBE\" run --fix-times-per-prb=1 --plugin=mine.c --matmul '1..32*2x8:8x4' "
               "--html=r.html");
    assert_string_equal(
        browse("show('#sweeps .notes p'); say(all('#sweeps .chart .ring').length);\n"
               "say(all('#sweeps .chart .line').map((line) => line.points.length).join());"),
        "At m=4: SKIPPED|At m=32: FAILED\n2\n2,2\nend\n");
}

TEST(a_replay_shows_where_the_time_goes_and_each_case_s_history) {
    tool_require("chromium");
    tool_write_text("a.log", "onednn_verbose,exec,cpu,matmul,x,undef,src_f32::blocked:ab:f0 "
                             "wei_f32::blocked:ab:f0 dst_f32::blocked:ab:f0,,,2x3:3x4,6\n"
                             "onednn_verbose,exec,cpu,teleport,x,undef,,,,4,2\n");
    tool_shell("\"$DNNPROBE\" replay " TIMED " a.log --json=a.json; "
               "sed -i -E 's/(\"time\": .\"median_ms\": )[^,]*/\\13.0/' a.json; "
               "sed -E 's/\"started\": \"2/\"started\": \"1/; s/(\"median_ms\": )3.0/\\12.0/' "
               "a.json >b.json");
    make_page("a.json b.json", "");
    assert_string_equal(
        browse("show('#calls .legend span span'); "
               "show('#call-bars > div:last-child .time-bar');\n"
               "show('#histories figure p'); say(all('#sweeps:not([hidden])').length);"),
        "logged: 8.00 ms|measured here: 3.00 ms\n"
        "6.00 ms, 75%|3.00 ms, 100%|2.00 ms, 25%|not timed\n"
        "2 runs. The last: EXECUTED 3.00 ms, 1.50 times the first|"
        "2 runs. The last: SKIPPED\n0\nend\n");
}

TEST(every_report_has_the_roof_and_the_accuracy) {
    tool_require("chromium");
    tool_write_text(
        "r.json",
        "{\"schema\": 1, \"machine\": {\"peaks\": {\"threads\": 1, \"levels\": [{\"name\": "
        "\"</script>\", \"gbps\": 50}]}}, \"cases\": [{\"id\": \"a\", \"status\": \"PASSED\", "
        "\"kernel\": \"k\", \"gflops\": 85, \"gbps\": 5, \"time\": {\"median_ms\": 2}, \"params\": "
        "{\"precision\": \"w8a8\"}, "
        "\"roof\": {\"share\": 0.85, \"limit\": \"compute\", \"type\": \"int8\", \"ms\": 1.7, "
        "\"peak_gflops\": 100, \"threads\": 1}, \"accuracy\": {\"sqnr_db\": 38.2, "
        "\"max_error\": 0.5, \"cosine\": 0.99, \"against\": \"originals\", \"data\": "
        "\"generated\"}}]}");
    const struct tool_run *run = tool_shell(
        "\"$DNNPROBE\" report r.json --html=r.html --csv=r.csv --junit=r.xml --markdown=r.md; "
        "cat r.csv r.xml r.md");
    assert_contains(run->output, "\"w8a8\",0.85,\"compute\",0.5,38.2,0.99,");
    assert_contains(run->output, "roof: 85%, bound by compute (int8); the machine allows 1.70 ms");
    assert_contains(run->output, "| `85% int8` | `w8a8` | 38.2 dB (generated data) |");
    assert_string_equal(browse("show('text.roof'); show('td.number:nth-last-child(-n+2)');"),
                        "int8: 100 GFLOP/s|&lt;/script&gt;: 50.0 GB/s\n85% int8|38.2 dB*\nend\n");
}

TEST(a_model_s_pass_is_split_into_its_parts) {
    tool_require("chromium");
    tool_write_text("config.json",
                    "{\"model_type\": \"llama\", \"num_hidden_layers\": 2, \"hidden_size\": 32, "
                    "\"intermediate_size\": 64, \"num_attention_heads\": 2, \"vocab_size\": 50}");
    tool_shell("\"$DNNPROBE\" run " TIMED
               " --model=config.json --tokens=1,2 --context=4 --html=r.html");
    assert_string_equal(
        browse(
            "show('#models h3'); say(all('#sweeps:not([hidden]), #calls:not([hidden])').length);\n"
            "say(all('#models .time-row:last-child i').map((bar) => bar.title.split(':')[0]));"),
        "config.json: 1 token a pass, context 4|config.json: 2 tokens a pass, context 4\n0\n"
        "projections,attention,norms,head\nend\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sweeps_get_a_line_for_each_other_setting),
        cmocka_unit_test(a_sweep_s_line_breaks_where_a_case_was_skipped_or_failed),
        cmocka_unit_test(a_replay_shows_where_the_time_goes_and_each_case_s_history),
        cmocka_unit_test(every_report_has_the_roof_and_the_accuracy),
        cmocka_unit_test(a_model_s_pass_is_split_into_its_parts),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
