// A case's problem as fields in JSON and as columns in CSV.
#include "support/testing.h"

#include "results/field.h"
#include "support/tool.h"

static void assert_has_params(const struct tool_run *run, int index, const char *expected) {
    json_t *wanted = json_loads(expected, 0, NULL);
    const json_t *params =
        field_get(json_array_get(field_get(run->json, "cases"), (size_t)index), "params");
    assert_non_null(wanted);
    for (void *at = json_object_iter(wanted); at; at = json_object_iter_next(wanted, at)) {
        const json_t *got = json_object_get(params, json_object_iter_key(at));
        const json_t *value = json_object_iter_value(at);
        if (json_is_null(value) ? got != NULL : !json_equal(got, value))
            tool_fail_case(run, index, json_object_iter_key(at));
    }
    json_decref(wanted);
}

TEST(sizes_types_and_options_are_fields) {
    // A null stands for a key that must be absent.
    static const char *const rows[][2] = {
        {"--matmul --dt=u8:s8:f32 --wtag=acb --attr-post-ops=relu 6x2x3:1x3x5",
         "{'m':2,'n':5,'k':3,'batch':6,'wei_batch':1,'src_batch':null,'src_dt':'u8','wei_dt':'s8',"
         "'dst_dt':'f32','wei_tag':'acb','attr_post_ops':'relu','attr_fpmath':null,'bia_dt':null}"},
        {"--conv --mb=7 g2ic4ih9iw8oc6kh3kw1sh2ph1pw0",
         "{'mb':7,'g':2,'ic':4,'oc':6,'ih':9,'iw':8,'oh':5,'ow':8,'kh':3,'kw':1,'sh':2,'sw':1,"
         "'ph':1,'pw':0,'dh':0,'id':null,'dir':'FWD_B','bia_dt':'f32'}"},
        {"--ip mb3ic4oc5", "{'mb':3,'ic':4,'oc':5,'g':null,'ih':null}"},
        {"--pool ic4iw8kw2sw2", "{'mb':2,'iw':8,'ow':4,'oc':null,'alg':'max'}"},
        {"--eltwise --alg=elu --alpha=0.1 --inplace=true 3x4",
         "{'dim0':3,'dim1':4,'alg':'elu','alpha':0.1,'beta':0.0,'inplace':true}"},
        {"--binary --sdt=s8:u8 3x4:1x4", "{'dim0':3,'src1_dim0':1,'src_dt':'s8','src1_dt':'u8'}"},
        {"--reduction 3x4:3x1", "{'dim1':4,'dst_dim1':1}"},
        {"--prelu 3x4:1x4", "{'dim0':3,'wei_dim0':1}"},
        {"--concat 2x3:2x5:2x1", "{'dim0':2,'dim1':9,'inputs':3,'axis':1}"},
        {"--gnorm g2ic4ih3eps0.001", "{'g':2,'ic':4,'iw':3,'eps':0.001}"},
        {"--lrn ic4ih3ls3", "{'ls':3,'beta':0.75}"},
        {"--resampling ic2iw3ow7", "{'iw':3,'ow':7}"},
        {"--rnn l2t3mb4sic5", "{'l':2,'t':3,'mb':4,'sic':5,'dhc':5,'cfg':'f32'}"},
        {"--sdpa 1x4x3x8:1x2x8x5:1x2x5x6",
         "{'heads':4,'kv_heads':2,'queries':3,'keys':5,'head_size':8,'value_size':6}"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char expected[400];
        text_copy(expected, sizeof expected, rows[i][1]);
        for (char *quote = strchr(expected, '\''); quote; quote = strchr(quote, '\''))
            *quote = '"';
        assert_has_params(tool_run(NULL, "--mode=L %s", rows[i][0]), 0, expected);
    }
}

// Python's own readers get the same values from both files.
static void assert_csv_joins_json(void) {
    tool_write_text(
        "join.py",
        "import csv, json\n"
        "rows = {row['key']: row for row in csv.DictReader(open('r.csv'))}\n"
        "cases = json.load(open('r.json'))['cases']\n"
        "assert len(rows) == len(cases)\n"
        "for case in cases:\n"
        "    assert case.get('params') or case['limit'], case\n"
        "    for key, value in case.get('params', {}).items():\n"
        "        cell = rows[case['key']]['params.id' if key == 'id' else "
        "key].removeprefix(\"'\")\n"
        "        assert value == (cell if isinstance(value, str) else float(cell)), key\n"
        "print(len(cases) >= 4)\n");
    assert_string_equal(tool_shell("\"$PYTHON\" join.py")->output, "True\n");
}

TEST(csv_joins_json_for_every_op) {
    tool_write_random_cases(NULL, 300);
    tool_shell("\"$DNNPROBE\" --mode=L --batch=random --json=r.json --csv=r.csv");
    assert_csv_joins_json();
}

TEST(contenders_and_repeats_have_keys_of_their_own) {
    tool_shell("\"$DNNPROBE\" compare --mode=L --by=threads --threads=1,2 --matmul 2x3:3x4 2x3:3x4 "
               "--json=r.json --csv=r.csv");
    assert_csv_joins_json();
}

TEST(released_results_get_params_and_released_columns_keep_their_places) {
    const struct tool_run *run =
        tool_shell("\"$DNNPROBE\" report \"$SOURCE_ROOT\"/tests/data/release-0.1.0/results.json "
                   "--json=r.json --csv=r.csv >/dev/null; head -n 1 r.csv");
    assert_true(text_starts_with(
        run->output,
        "index,name,id,op,labels,status,gate,reason,gate_reason,known_bug,diagnosis,errors,total,"
        "kernel,median_ms,low_ms,high_ms,min_ms,samples,create_ms,gflops,gbps,kernel_ms,repacks,"
        "ratio,ratio_low,ratio_high,verdict,changes,library,isa,threads,seed,file,line,repro,calls,"
        "logged_kernel,logged_median_ms,logged_share,run,"));
    assert_csv_joins_json();
}

TEST(a_stored_key_cannot_break_the_header) {
    tool_write_text("old.json",
                    "{\"schema\": 1, \"cases\": [{\"id\": \"a\", \"status\": \"PASSED\", "
                    "\"params\": {\"=x,y\": 1, \"status\": 2, \"mine\": \"=1\"}}]}");
    const struct tool_run *run = tool_shell("\"$DNNPROBE\" report old.json --csv=- 2>/dev/null");
    assert_contains(run->output, ",previous_median_ms,params.status,mine\r\n");
    assert_true(text_ends_with(run->output, ",\"'=1\"\r\n"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_types_and_options_are_fields),
        cmocka_unit_test(csv_joins_json_for_every_op),
        cmocka_unit_test(contenders_and_repeats_have_keys_of_their_own),
        cmocka_unit_test(released_results_get_params_and_released_columns_keep_their_places),
        cmocka_unit_test(a_stored_key_cannot_break_the_header),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
