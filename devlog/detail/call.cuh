// Runs a statement's work: in one function that many statements call, or inline where port.cuh rules calls out.
//
// With one copy of the writer, a kernel compiles far faster, and a loop that holds a statement stays small enough for
// the compiler to unroll. An action is a class with `static void run(u32 site, const Payload &values)`.
#ifndef DEVLOG_DETAIL_CALL_CUH
#define DEVLOG_DETAIL_CALL_CUH

#include "site.cuh"

namespace devlog::detail {

#ifndef DEVLOG_DETAIL_CALLS
constexpr bool calls_writer = false;
#else
constexpr bool calls_writer = true;

template <u32, class T>
using each = T;

template <class Action, class Payload, class Words = typename count_to<Payload::word_count>::type,
          class Strings = typename count_to<Payload::string_count>::type>
struct callee;

// Each value is a parameter of its own, so that all travel in registers.
template <class Action, class Payload, u32... Word, u32... String>
struct callee<Action, Payload, indices<Word...>, indices<String...>> {
    static __device__ __noinline__ void run(u32 site, each<Word, u32>... words, each<String, const u8 *>... strings,
                                            each<String, u32>... lengths) {
        Payload values{{words...}, {strings...}, {lengths...}};
        // See port::never. Clearing the parameters frees their registers, which a second turn would need.
        DEVLOG_ROLLED
        do {
            Action::run(site, values);
            site = 0;
            values = {};
        } while (port::never());
    }

    static DEVLOG_INLINE void call(u32 site, [[maybe_unused]] const Payload &values) {
        run(site, values.words[Word]..., values.strings[String]..., values.lengths[String]...);
    }
};

#endif

// An item is always written inline. A call could take its arrays only by address, which would move them to the stack.
template <class Action, class Payload>
DEVLOG_INLINE void perform(u32 site, const Payload &values) {
#ifdef DEVLOG_DETAIL_CALLS
    if constexpr (!Payload::is_item)
        callee<Action, Payload>::call(site, values);
    else
#endif
        Action::run(site, values);
}

} // namespace devlog::detail

#endif
