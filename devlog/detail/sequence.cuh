// Describes elements in memory whose number is known only at run time: those of devlog::span and of DEVLOG_TILE.
#ifndef DEVLOG_DETAIL_SEQUENCE_CUH
#define DEVLOG_DETAIL_SEQUENCE_CUH

#include "argument.cuh"
#include "tuple.cuh"

namespace devlog::detail {

template <class Element, size_type Count>
struct adjacent_elements {
    using type = Element;
    static constexpr size_type count = Count;

    template <class T>
    static DEVLOG_INLINE const Element *first(const T &array) {
        return static_cast<const Element *>(const_cast<const void *>(static_cast<const volatile void *>(&array)));
    }
};

// Whether a class holds that many elements and nothing else, as std::array does. Its members are not called, since
// device code can't call those of std::array. A view such as std::span differs in that const doesn't reach its
// elements.
template <class T, class Element, size_type Length, class = void>
constexpr bool holds_array = false;
template <class T, class Element, size_type Length>
constexpr bool holds_array<T, Element, Length, decltype(void(any<const T>()[0]))> =
    sizeof(T) == Length * sizeof(Element) &&
    !same<Element, const Element> && among<decltype(any<const T>()[0]), const Element &, Element>;

template <class T, class Element, size_type Length>
using class_elements = adjacent_elements<Element, holds_array<T, Element, Length> ? Length : 0>;

// An array's class counts in size_t or in int. Each has a template of its own, since some compilers match both.
template <class T>
struct counted_in_size : adjacent_elements<char, 0> {};
template <template <class, size_type> class Array, class Element, size_type Length>
struct counted_in_size<Array<Element, Length>> : class_elements<Array<Element, Length>, Element, Length> {};

template <class T>
struct counted_in_int : adjacent_elements<char, 0> {};
template <template <class, int> class Array, class Element, int Length>
struct counted_in_int<Array<Element, Length>>
    : class_elements<Array<Element, Length>, Element, static_cast<size_type>(Length)> {};

// Says whether a T is an array of a fixed length, and where its elements are. `count` is 0 if it is none.
template <class T, class = void>
struct elements : conditional<counted_in_size<T>::count != 0, counted_in_size<T>, counted_in_int<T>> {};

template <class T, size_type Length>
struct elements<T[Length]> : adjacent_elements<T, Length> {};

// A fragment of WMMA is a struct that holds only the array `x`.
template <class T>
struct elements<T, decltype(void(any<T>().x[0]))>
    : adjacent_elements<bare<decltype(any<T>().x[0])>,
                        sizeof(T) == sizeof(any<T>().x) ? elements<bare<decltype(any<T>().x)>>::count : 0> {};

// A copy of a C array, whose elements need no default constructor.
template <class Array>
struct array_copy {
    alignas(Array) u8 bytes[sizeof(Array)];
};

template <class Array>
struct elements<array_copy<Array>> : elements<Array> {};

// Rows of elements, which `read(row, column)` gives. In a matrix, `Row` is void. Otherwise this is a list, each row is
// one of its items and has the type `Row`, and a row has more than one column only if that type is an array.
template <class Read, class Row>
struct sequence {
    using element = bare<decltype(any<const Read>()(0, 0))>;
    Read read;
    u64 rows;
    u64 columns;
    bool readable;
};

template <class T>
constexpr bool is_sequence = false;
template <class Read, class Row>
constexpr bool is_sequence<sequence<Read, Row>> = true;

template <class T>
struct strided {
    const T *first;
    long long row_stride;
    long long column_stride;

    DEVLOG_INLINE const T &operator()(u64 row, u64 column) const {
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn): a sequence at null is not `readable`
        return first[static_cast<long long>(row) * row_stride + static_cast<long long>(column) * column_stride];
    }
};

// A negative length counts as 0.
template <class Integer>
DEVLOG_INLINE u64 length_from(Integer length) {
    const auto number = static_cast<long long>(length);
    return number > 0 ? static_cast<u64>(number) : 0;
}

template <class T>
struct pointee {
    static_assert(sizeof(T) == 0,
                  "devlog: a span or a tile starts at a pointer to its elements; cast a void *, or write v.data()");
};
template <class T>
struct pointee<T *> : exactly<T> {};
template <class T>
struct pointee<const T *> : exactly<T> {};

template <class Pointer>
using element_at = typename pointee<conditional<among<Pointer, void *, const void *>, int, Pointer>>::type;

template <class T>
struct without_extents : exactly<T> {};
template <class T, size_type Length>
struct without_extents<T[Length]> : without_extents<T> {};

// `first` may be an array of several dimensions, which then stands for the address of its first element.
template <class Pointer, class Rows, class Columns, class RowStride, class ColumnStride = int>
DEVLOG_INLINE auto matrix(Pointer first, Rows rows, Columns columns, RowStride row_stride,
                          ColumnStride column_stride = 1) {
    using element = typename without_extents<element_at<Pointer>>::type;
    return sequence<strided<element>, void>{{reinterpret_cast<const element *>(first),
                                             static_cast<long long>(row_stride), static_cast<long long>(column_stride)},
                                            length_from(rows),
                                            length_from(columns),
                                            first != nullptr};
}

template <class Pointer, class Rows, class Columns>
DEVLOG_INLINE auto matrix(Pointer first, Rows rows, Columns columns) {
    return matrix(first, rows, columns, columns);
}

// A tile may also be one value that has rows of its own, such as a two-dimensional array.
template <class Whole>
DEVLOG_INLINE const Whole &matrix(const Whole &whole) {
    static_assert(!is_pointer<Whole>, "devlog: write DEVLOG_TILE(label, pointer, rows, columns, row_stride)");
    return whole; // NOLINT(bugprone-return-const-ref-from-parameter): it is used within the macro's own expression
}

} // namespace devlog::detail

#endif
