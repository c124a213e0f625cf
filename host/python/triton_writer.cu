// The writer, as functions that a Triton kernel can call. The build turns this file into PTX, and
// devlog/triton/_compiler.py copies the functions that a kernel needs into that kernel's PTX.
#define DEVLOG_DETAIL_UNREGISTERED
#define DEVLOG_INLINE_WRITER
#include <devlog/devlog.cuh>

using namespace devlog::detail;

// A statement, as devlog/triton/_statement.py packs it. `size` bytes follow it: all of its site from the types on.
struct statement {
    u32 file[2]; // The halves of its devlog_file_key.
    u32 line;
    u32 traits;
    u32 size;
};

extern "C" __device__ __noinline__ u32 devlog_find_site(const statement *described, u64 key) {
    const char *text = reinterpret_cast<const char *>(described + 1);
    return find_site<>(port::control(), {key, described->line, described->traits, text, described->size, nullptr, 0});
}

extern "C" __device__ __noinline__ u32 devlog_judge(const statement *described, u32 level) {
    return judge(level, u64{described->file[1]} << 32 | described->file[0], described->line) ? 1U : 0U;
}

template <class... Words>
__device__ __forceinline__ void log_words(const statement *described, u64 key, u32 level, Words... words) {
    if (!may_be_wanted(level) || devlog_judge(described, level) == 0)
        return;
    const u32 site = devlog_find_site(described, key);
    write_records(port::control(), site, payload<sizeof...(Words), 0>{{words...}, {}, {}});
}

template <bool Fatal, class... Words>
__device__ __forceinline__ void fail_with_words(const statement *described, u64 key, Words... words) {
    if (!started())
        return;
    const u32 site = devlog_find_site(described, key);
    record_failure<Fatal>(port::control(), site, payload<sizeof...(Words), 0>{{words...}, {}, {}});
}

// Defines the two functions that take `count` words. All have the same first three parameters.
#define FUNCTIONS(count)                                                                                               \
    extern "C" __device__ void devlog_log_##count(const statement *described, u64 key, u32 level WORDS_##count(u32)) { \
        log_words(described, key, level WORDS_##count());                                                              \
    }                                                                                                                  \
    extern "C" __device__ void devlog_expect_##count(const statement *described, u64 key, u32 WORDS_##count(u32)) {    \
        fail_with_words<false>(described, key WORDS_##count());                                                        \
    }

#define WORDS_0(type)
#define WORDS_1(type) WORDS_0(type), type word_1
#define WORDS_2(type) WORDS_1(type), type word_2
#define WORDS_3(type) WORDS_2(type), type word_3
#define WORDS_4(type) WORDS_3(type), type word_4
#define WORDS_5(type) WORDS_4(type), type word_5
#define WORDS_6(type) WORDS_5(type), type word_6
#define WORDS_7(type) WORDS_6(type), type word_7
#define WORDS_8(type) WORDS_7(type), type word_8
#define WORDS_9(type) WORDS_8(type), type word_9
#define WORDS_10(type) WORDS_9(type), type word_10
#define WORDS_11(type) WORDS_10(type), type word_11
#define WORDS_12(type) WORDS_11(type), type word_12
#define WORDS_13(type) WORDS_12(type), type word_13
#define WORDS_14(type) WORDS_13(type), type word_14
#define WORDS_15(type) WORDS_14(type), type word_15
#define WORDS_16(type) WORDS_15(type), type word_16

FUNCTIONS(0)
FUNCTIONS(1)
FUNCTIONS(2)
FUNCTIONS(3)
FUNCTIONS(4)
FUNCTIONS(5)
FUNCTIONS(6)
FUNCTIONS(7)
FUNCTIONS(8)
FUNCTIONS(9)
FUNCTIONS(10)
FUNCTIONS(11)
FUNCTIONS(12)
FUNCTIONS(13)
FUNCTIONS(14)
FUNCTIONS(15)
FUNCTIONS(16)

// This only records the failure. Triton's own assertion follows it, and stops the kernel.
extern "C" __device__ void devlog_assert_0(const statement *described, u64 key, u32) {
    fail_with_words<true>(described, key);
}
