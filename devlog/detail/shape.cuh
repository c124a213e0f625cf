// Spells out the shape of a composite argument at compile time, for its site. composite_layout.h has the letters.
#ifndef DEVLOG_DETAIL_SHAPE_CUH
#define DEVLOG_DETAIL_SHAPE_CUH

#include "composite.cuh"
#include "composite_layout.h"
#include "format.cuh"

namespace devlog::detail {

enum class shape_fault : u8 { none, unknown_type, too_wide, inner_sequence, too_deep };

// Collects text. What doesn't fit in `Room` is only counted, so a first pass with no room finds the size.
template <u32 Room>
struct shape_text {
    char bytes[Room + 1U] = {};
    u32 size = 0;
    u32 line = 0;
    u32 scalars = 0; // The scalar_set of all that has been spelled.
    shape_fault fault = shape_fault::none;

    DEVLOG_INLINE constexpr void add(char letter) {
        if (size + 1U < sizeof bytes)
            bytes[size] = letter;
        ++size;
    }

    DEVLOG_INLINE constexpr void add_number(u64 number) {
        u64 scale = 1;
        while (number / scale >= 10U)
            scale *= 10U;
        for (; scale > 0; scale /= 10U)
            add(static_cast<char>('0' + number / scale % 10U));
        add(',');
    }

    DEVLOG_INLINE constexpr void add_counted(const char *text, u32 length) {
        add_number(length);
        for (u32 i = 0; i < length; ++i)
            add(text[i]);
    }
};

DEVLOG_INLINE constexpr u32 length_of(const char *text) {
    u32 length = 0;
    while (text[length] != '\0')
        ++length;
    return length;
}

// Compilers spell this function's name as "... [with T = a::Tile<4>]" or "... [T = a::Tile<4>]".
template <class T>
DEVLOG_INLINE constexpr const char *signature_with() {
    return __PRETTY_FUNCTION__;
}

// Adds a type's own name from such a signature, without its scopes and its template's arguments.
template <class Text>
DEVLOG_INLINE constexpr void add_type_name(Text &text, const char *signature) {
    while (*signature != '\0' && *signature != '=')
        ++signature;
    while (is_one_of(*signature, "= "))
        ++signature;
    const char *name = signature;
    for (int depth = 0; *signature != '\0'; ++signature) {
        depth += is_one_of(*signature, "<(") ? 1 : is_one_of(*signature, ">)") ? -1 : 0;
        name = depth == 0 && *signature == ':' ? signature + 1 : name;
    }
    u32 length = 0;
    while (name[length] != '\0' && !is_one_of(name[length], "<(;]"))
        ++length;
    text.add_counted(name, length);
}

template <class T, bool AsText, class Named = void, class Text>
DEVLOG_INLINE constexpr u64 add_shape(Text &text, u32 depth);

template <bool AsText, class Named, class Text, class Names, class... Fields>
DEVLOG_INLINE constexpr u64 add_fields(Text &text, u32 depth, const field_list<Names, Fields...> *) {
    text.add(DEVLOG_SHAPE_STRUCT);
    text.add_number(sizeof...(Fields));
    if constexpr (same<Named, void> || length_of(Names::text()) == 0)
        text.add_number(0);
    else
        add_type_name(text, signature_with<Named>());
    text.add_counted(Names::text(), length_of(Names::text()));
    u64 bytes = 0;
    ((bytes += (add_shape<bare<Fields>, AsText>(text, depth + 1U) + 3U) / 4U * 4U), ...);
    return bytes;
}

template <class T, class Text>
DEVLOG_INLINE constexpr u64 add_scalar(Text &text) {
    u32 type = decltype(pack(any<T>()))::type;
    // On its own such a number is promoted to an int. Here the reader widens it, and so must know that it has no sign.
    if (among<T, unsigned char, unsigned short, char16_t>)
        type = DEVLOG_SCALAR_U32 | 1U << DEVLOG_TYPE_SHIFT;
    if (type == 0)
        text.fault = too_wide<T>() ? shape_fault::too_wide : shape_fault::unknown_type;
    text.scalars |= type != 0 ? scalar_set(type) : 0U;
    text.add(DEVLOG_SHAPE_SCALAR);
    text.add_number(type);
    text.add_number(scalar_bytes<T>());
    return type != 0 ? scalar_bytes<T>() : 4U;
}

// Adds the shape of a T, and returns its size in bytes. With `AsText`, an array of char is a string. `Named` is the
// type that the T stands in for.
template <class T, bool AsText, class Named, class Text>
DEVLOG_INLINE constexpr u64 add_shape(Text &text, u32 depth) {
    if (depth >= DEVLOG_MAX_SHAPE_DEPTH)
        text.fault = shape_fault::too_deep;
    if constexpr (form_of<T>() == form::taught) {
        return add_shape<stand_in<T>, AsText, conditional<same<Named, void>, T, Named>>(text, depth);
    } else if constexpr (form_of<T>() == form::field_list) {
        return add_fields<AsText, Named>(text, depth, static_cast<const T *>(nullptr));
    } else if constexpr (form_of<T>() == form::sequence) {
        text.fault = shape_fault::inner_sequence;
        return 4;
    } else if constexpr (form_of<T>() == form::scalar) {
        return add_scalar<T>(text);
    } else if constexpr (AsText && same<bare<typename elements<T>::type>, char>) {
        text.scalars |= scalar_set(DEVLOG_SCALAR_STRING);
        text.add(DEVLOG_SHAPE_TEXT);
        text.add_number(elements<T>::count);
        return elements<T>::count;
    } else {
        text.add(DEVLOG_SHAPE_ARRAY);
        text.add_number(elements<T>::count);
        return elements<T>::count * add_shape<bare<typename elements<T>::type>, AsText>(text, depth + 1U);
    }
}

template <class T>
DEVLOG_INLINE constexpr u64 packed_bytes() {
    shape_text<0> nowhere;
    return add_shape<T, false>(nowhere, 0);
}

// The most elements that a sequence sends, if each takes this many bytes.
DEVLOG_INLINE constexpr u32 most_elements(u64 bytes) {
    return bytes <= 4U ? 16384U : bytes <= 8U ? 8192U : 4096U;
}

template <bool AsText, class Text, class Read, class Row>
DEVLOG_INLINE constexpr void add_sequence(Text &text, const sequence<Read, Row> *) {
    text.add(same<Row, void> ? DEVLOG_SHAPE_MATRIX : DEVLOG_SHAPE_LIST);
    add_shape<conditional<same<Row, void>, typename sequence<Read, Row>::element, Row>, AsText>(text, 1);
}

// What a statement needs to know of a whole argument that is a composite.
template <class T, bool AsText>
struct argument_shape {
    static constexpr bool is_sequence = reads_as_sequence<T>();

    // Adds the shape, and returns the argument's size in an entry, in words.
    template <class Text>
    static DEVLOG_INLINE constexpr u32 spell(Text &text) {
        if constexpr (is_sequence) {
            add_sequence<AsText>(text, static_cast<const decltype(sequence_of(any<T>())) *>(nullptr));
            return DEVLOG_SEQUENCE_WORDS;
        } else {
            return static_cast<u32>((add_shape<T, AsText>(text, 0) + 3U) / 4U);
        }
    }

    static DEVLOG_INLINE constexpr shape_text<0> sketch() {
        shape_text<0> text;
        spell(text);
        return text;
    }

    static DEVLOG_INLINE constexpr u32 count_words() {
        shape_text<0> nowhere;
        return spell(nowhere);
    }

    // The most that the argument sends in continuations.
    static DEVLOG_INLINE constexpr u64 most_sequence_bytes() {
        if constexpr (is_sequence) {
            constexpr u64 bytes = packed_bytes<typename decltype(sequence_of(any<T>()))::element>();
            return bytes * most_elements(bytes);
        } else {
            return 0;
        }
    }

    template <class Text>
    static DEVLOG_INLINE constexpr void add_to(Text &text) {
        text.add_number(count_words());
        text.add_number(sketch().size);
        spell(text);
    }
};

} // namespace devlog::detail

#endif
