// Takes apart the arguments that are more than one number: arrays, sequences, and types that have devlog::fields.
#ifndef DEVLOG_DETAIL_COMPOSITE_CUH
#define DEVLOG_DETAIL_COMPOSITE_CUH

#include "sequence.cuh"

namespace devlog {

// A specialisation teaches devlog a type. Its `of(const T &)` returns DEVLOG_FIELDS(...), or any other value that can
// be logged in the T's place. The second parameter lets one specialisation serve a family of types.
template <class T, class = void>
struct fields {};

} // namespace devlog

namespace devlog::detail {

// What DEVLOG_FIELDS gives. Names::text() is the fields' expressions. If that is empty, the list is shown as a tuple.
template <class Names, class... Fields>
struct field_list {
    tuple<Fields...> values;
};

template <class T>
constexpr bool is_field_list = false;
template <class Names, class... Fields>
constexpr bool is_field_list<field_list<Names, Fields...>> = true;

template <class T, class = void>
constexpr bool is_taught = false;
template <class T>
constexpr bool is_taught<T, decltype(void(fields<T>::of(any<const T>())))> = true;

// What is logged in the place of a type that has devlog::fields.
template <class T>
using stand_in = bare<decltype(fields<T>::of(any<const T>()))>;

enum class form : u8 { scalar, array, field_list, taught, sequence };

// `scalar` covers vectors too, and every type that can't be logged.
template <class T>
DEVLOG_INLINE constexpr form form_of() {
    if constexpr (is_taught<T>)
        return form::taught;
    else if constexpr (is_field_list<T>)
        return form::field_list;
    else if constexpr (is_sequence<T>)
        return form::sequence;
    else if constexpr (elements<T>::count == 0)
        return form::scalar;
    else if constexpr (!__is_class(T))
        return form::array;
    else // A class that converts to a number, or is a vector, stays one even if it looks like an array.
        return same<decltype(unwrap(any<T>())), void> && components<T>() < 2 ? form::array : form::scalar;
}

// The innermost elements of nested arrays, and how many there are.
template <class T, bool = form_of<bare<T>>() == form::array>
struct innermost {
    using type = T;
    static constexpr size_type count = 1;
};
template <class T>
struct innermost<T, true> {
    using inner = innermost<typename elements<bare<T>>::type>;
    using type = typename inner::type;
    static constexpr size_type count = elements<bare<T>>::count * inner::count;
};

} // namespace devlog::detail

namespace devlog {

// Stands for `count` elements that start at `first` and are `stride` elements apart. It copies none of them.
template <class Pointer, class Count, class Stride = int>
DEVLOG_INLINE auto span(Pointer first, Count count, Stride stride = 1) {
    using row = detail::element_at<Pointer>;
    using inner = detail::innermost<row>;
    using element = typename inner::type;
    return detail::sequence<detail::strided<element>, detail::bare<row>>{
        {reinterpret_cast<const element *>(first),
         static_cast<long long>(stride) * static_cast<long long>(inner::count), 1},
        detail::length_from(count),
        inner::count,
        first != nullptr};
}

} // namespace devlog

namespace devlog::detail {

// No larger array fits in a thread's registers. Up to this size, an array is read by an unrolled loop, which leaves it
// there. Past it, the array is in memory anyway, and is read as a sequence.
constexpr size_type largest_unrolled_array = 1024;

// Whether a whole argument is read as a sequence.
template <class T>
DEVLOG_INLINE constexpr bool reads_as_sequence() {
    if constexpr (form_of<T>() == form::taught)
        return reads_as_sequence<stand_in<T>>();
    else
        return form_of<T>() == form::sequence || (form_of<T>() == form::array && sizeof(T) > largest_unrolled_array);
}

template <class T>
DEVLOG_INLINE auto sequence_of(const T &value) {
    using type = bare<T>;
    if constexpr (form_of<type>() == form::taught)
        return sequence_of(fields<type>::of(value));
    else if constexpr (form_of<type>() == form::array)
        return devlog::span(elements<type>::first(value), elements<type>::count);
    else
        return value;
}

template <class Visitor, class T>
DEVLOG_INLINE void visit(Visitor &visitor, const T &value);

template <class Visitor, u32... Index, class... Fields>
DEVLOG_INLINE void visit_fields(Visitor &visitor, const slots<indices<Index...>, Fields...> &values) {
    ((detail::visit(visitor, nth<Index>(values)), visitor.end_field()), ...);
}

// Calls `visitor.scalar` for each scalar in a value that holds no sequence, and `visitor.end_field` after each field.
template <class Visitor, class T>
DEVLOG_INLINE void visit(Visitor &visitor, const T &value) {
    using type = bare<T>;
    if constexpr (form_of<type>() == form::taught) {
        detail::visit(visitor, fields<type>::of(value));
    } else if constexpr (form_of<type>() == form::field_list) {
        visit_fields(visitor, value.values);
    } else if constexpr (form_of<type>() == form::array) {
        DEVLOG_UNROLLED
        for (u32 i = 0; i < elements<type>::count; ++i)
            detail::visit(visitor, elements<type>::first(value)[i]);
    } else if constexpr (form_of<type>() == form::scalar) {
        visitor.scalar(value);
    }
}

// How many bytes a scalar takes inside a composite. Small numbers are not widened there.
template <class T>
DEVLOG_INLINE constexpr u32 scalar_bytes() {
    constexpr bool own_bits =
        is_integer<T> || among<T, bool, char, __half, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2>;
    return own_bits ? sizeof(T) : devlog_type_words(decltype(pack(any<T>()))::type) * 4U;
}

// A visitor that packs scalars into words, and gives each word to `Out::word`.
template <class Out>
class word_packer {
  public:
    DEVLOG_INLINE explicit word_packer(Out &to) : out(to) {}

    template <class T>
    DEVLOG_INLINE void scalar(T value) {
        constexpr u32 size = scalar_bytes<T>() * 8U;
        const auto part = pack(value);
        if constexpr (size >= 32U) {
            DEVLOG_UNROLLED
            for (const u32 word : part.words)
                out.word(word);
        } else {
            partial |= (part.words[0] & ((1U << size) - 1U)) << bits;
            bits += size;
            if (bits == 32U)
                end_field();
        }
    }

    DEVLOG_INLINE void end_field() {
        if (bits != 0)
            out.word(partial);
        partial = bits = 0;
    }

  private:
    Out &out;
    u32 partial = 0; // The small scalars that don't yet fill a word. They take its lowest `bits`.
    u32 bits = 0;
};

template <class Out, class T>
DEVLOG_INLINE void pack_composite(Out &out, const T &value) {
    word_packer<Out> packer(out);
    detail::visit(packer, value);
    packer.end_field();
}

} // namespace devlog::detail

#endif
