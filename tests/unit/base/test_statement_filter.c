/* The text of a filter and of a change, and the names that a filter matches. */
#include "base/statement_filter.h"

#include <devlog/detail/filter_layout.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static struct problem problem;

static void assert_text_is(const struct statement_filter *filter, const char *expected) {
    struct buffer text = {0};
    filter_add_text(&text, filter);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

static void a_filter_is_read_in_every_ordinary_spelling(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"block=3,thread=0-31,block.y=2-", "block=3,block.y=2-,thread=0-31"},
        {" Thread = 0 .. 31 ; blockIdx.x == 3 block.Y=2- ", "block=3,block.y=2-,thread=0-31"},
        {"LANES=0, Warp = 4-7,launch=100-110,\r\n", "warp=4-7,lane=0,launch=100-110"},
        {"launch=5000000000-", "launch=5000000000-"},
        {"file=attn.cu:40-90,lane=0", "lane=0,file=attn.cu:40-90"},
        {"file = My Kernels/Attn.cu : 41", "file=My Kernels/Attn.cu:41"},
        {"file='attn.cu'", "file=attn.cu"},
        {"kernel=*gemm<128, 64>*, block=1", "block=1,kernel=*gemm<128, 64>*"},
        {"kernel=\"scale(float*, int)\" launch=3", "kernel=scale(float*, int),launch=3"},
        {"file=v1.2 (old)/a.b.cu", "file=v1.2 (old)/a.b.cu"},
        {" ALL ", "all"},
        {"none", "all"},
        {"", "all"}};
    for (size_t i = 0; i < COUNT(cases); ++i) {
        struct statement_filter filter;
        assert_true(filter_parse(cases[i][0], &filter, &problem));
        assert_text_is(&filter, cases[i][1]);
    }
}

static void a_bad_filter_is_explained_and_changes_nothing(void **state) {
    (void)state;
    char long_name[400] = "kernel=";
    memset(long_name + strlen(long_name), 'k', 300);
    const char *const cases[][2] = {{"block", "expected KEY=VALUE where it says \"block\""},
                                    {"block=", "range for block="},
                                    {"block=3,5", "range for block="},
                                    {"lane=5-3", "rising range for lane="},
                                    {"lane=-1", "range for lane="},
                                    {"lane=32", "highest number for lane= is 31"},
                                    {"warp=32-40", "highest number for warp= is 31"},
                                    {"thread=4294967296", "highest number for thread="},
                                    {"launch=0", "count from 1"},
                                    {"lane=0,block.w=1", "no key \"block.w\""},
                                    {"file=a.cu,level=debug", "no key \"level\""},
                                    {"file=a.cu,file=b.cu", "file= is given twice"},
                                    {"file=,lane=0", "expected a name"},
                                    {"file=src/", "expected a name"},
                                    {"file=:40", "expected a name"},
                                    {"file=a.cu:forty", "the lines of file="},
                                    {"file=*.cu", "no wildcard"},
                                    {"file=a.cu,b.cu", "one file"},
                                    {"file=src/a.cu:4; src/b.cu:9", "one file"},
                                    {"file=a.cuh 40-90", "one file"},
                                    {"file=a.cu(40)", "one file"},
                                    {"file=a.cu:40:5", "one file"},
                                    {"kernel=gemm,softmax", "one pattern"},
                                    {"kernel=*gemm*, *softmax*", "one pattern"},
                                    {"kernel=*gemm<8>|softmax", "one pattern"},
                                    {"kernel=gemm debug", "one pattern"},
                                    {"kernel= ", "expected a name"},
                                    {long_name, "over 255 bytes"}};
    struct statement_filter filter;
    assert_true(filter_parse("warp=1", &filter, &problem));
    for (size_t i = 0; i < COUNT(cases); ++i) {
        if (filter_parse(cases[i][0], &filter, &problem) || strstr(problem.text, cases[i][1]) == NULL)
            fail_msg("%s: %s", cases[i][0], problem.text);
        assert_text_is(&filter, "warp=1");
    }
}

static void a_change_leaves_alone_what_it_does_not_name(void **state) {
    (void)state;
    struct setting_change change;
    assert_true(setting_change_parse("Level = DEBUG", &change, &problem));
    assert_true(change.level == DEVLOG_LEVEL_DEBUG && !change.has_filter);
    assert_true(setting_change_parse("filter=", &change, &problem));
    assert_true(change.level == DEVLOG_LEVEL_DEFAULT && change.has_filter && change.filter.given == 0);
    assert_true(setting_change_parse("filter=kernel=void b, lane=0 level=off", &change, &problem));
    assert_int_equal(change.level, DEVLOG_LEVEL_OFF);
    assert_text_is(&change.filter, "lane=0,kernel=void b");
}

static bool shows(const char *pattern, const char *name) {
    struct statement_filter filter;
    return filter_parse(pattern, &filter, &problem) && filter_shows_kernel(&filter, name);
}

static void a_kernel_is_matched_with_or_without_its_namespace_and_its_arguments(void **state) {
    (void)state;
    const char *name = "void ops::(anonymous namespace)::gemm<128, cute::Tile<8> >(float*, Pool<int>)";
    static const char *const matching[] = {"kernel=gemm",      "kernel=*gemm*",     "kernel=ge?m", "kernel=ops::*",
                                           "kernel=gemm<128*", "kernel=gemm<*>(*)", "lane=0"};
    static const char *const others[] = {"kernel=gem",  "kernel=emm",  "kernel=GEMM",
                                         "kernel=Pool", "kernel=Tile", "kernel=gemm<64*"};
    for (size_t i = 0; i < COUNT(matching); ++i)
        assert_true(shows(matching[i], name));
    for (size_t i = 0; i < COUNT(others); ++i)
        assert_false(shows(others[i], name));
    assert_true(shows("kernel=gemm<128,cute::Tile<8>>", name));
    assert_true(shows("kernel=gemm <*> (float *,Pool<int>)", name));
    assert_true(shows("kernel=*128, cute*", name));
    assert_false(shows("kernel=*idx*", "void xent<8>()"));
    assert_true(shows("kernel=softmax", "softmax"));
    assert_true(shows("kernel=cut", "void cut<at, the<end..."));
}

static void a_files_key_has_its_name_and_its_nearest_folder(void **state) {
    (void)state;
    const uint64_t bare = devlog_file_key("attn.cu");
    const uint64_t in_src = devlog_file_key("src/attn.cu");
    assert_true(bare >> 32 == 0 && in_src >> 32 != 0 && (uint32_t)in_src == bare);
    assert_int_equal(devlog_file_key("./attn.cu"), bare);
    assert_int_equal(devlog_file_key("src/../attn.cu"), bare);
    assert_int_equal(devlog_file_key("/home/me/src/.//attn.cu"), in_src);
    assert_int_not_equal(devlog_file_key("lib/attn.cu"), in_src);
    assert_int_not_equal(devlog_file_key("flash_attn.cu"), bare);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_is_read_in_every_ordinary_spelling),
        cmocka_unit_test(a_bad_filter_is_explained_and_changes_nothing),
        cmocka_unit_test(a_change_leaves_alone_what_it_does_not_name),
        cmocka_unit_test(a_kernel_is_matched_with_or_without_its_namespace_and_its_arguments),
        cmocka_unit_test(a_files_key_has_its_name_and_its_nearest_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
