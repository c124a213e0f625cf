// Teaches devlog the arrays, coordinates, layouts and tensors of CUTLASS and CuTe. docs/values.md lists them.
//
// Include it in the place of devlog.cuh, before any statement that logs one of those types.
#ifndef DEVLOG_CUTLASS_CUH
#define DEVLOG_CUTLASS_CUH

#include "devlog.cuh"

#ifndef DEVLOG_DETAIL_BARE

#include <cute/tensor.hpp>
#include <cutlass/array.h>
#include <cutlass/gemm_coord.h>
#include <cutlass/matrix_coord.h>
#include <cutlass/tensor_coord.h>
#include <cutlass/tensor_view.h>

namespace devlog::detail {

// No thread has more registers than this. A container with more elements is in memory, and is read by a loop.
constexpr int most_copied_elements = 256;

// This logs as an array. It stands for a container whose elements are packed, or lie in another order.
template <class Array>
struct copied {
    Array x;
};

// Reads a container that is indexed by []. A packed one gives a proxy, which becomes an element here.
template <class Container, class Element>
struct by_index {
    const Container *container;
    DEVLOG_INLINE Element operator()(u64 row, u64) const { return (*container)[static_cast<int>(row)]; }
};

template <class Tensor>
struct by_coordinate {
    const Tensor *tensor;
    DEVLOG_INLINE typename Tensor::value_type operator()(u64 row, u64 column) const {
        return (*tensor)(static_cast<int>(row), static_cast<int>(column));
    }
};

template <class View>
struct by_matrix_coordinate {
    const View *view;
    DEVLOG_INLINE bare<typename View::Element> operator()(u64 row, u64 column) const {
        return view->at({static_cast<int>(row), static_cast<int>(column)});
    }
};

template <class Element, class Container, class Count>
DEVLOG_INLINE auto list_in_memory(const Container &container, Count count) {
    return sequence<by_index<Container, Element>, Element>{{&container}, length_from(count), 1, true};
}

template <class Element, int Count, class Container>
DEVLOG_INLINE auto list_of(const Container &container) {
    if constexpr (Count > most_copied_elements) {
        return list_in_memory<Element>(container, Count);
    } else {
        copied<Element[static_cast<size_type>(Count)]> copy;
        DEVLOG_UNROLLED
        for (int i = 0; i < Count; ++i)
            copy.x[i] = by_index<Container, Element>{&container}(static_cast<u64>(i), 0);
        return copy;
    }
}

template <int Rows, int Columns, class Tensor>
DEVLOG_INLINE auto rows_of(const Tensor &tensor) {
    copied<typename Tensor::value_type[static_cast<size_type>(Rows)][static_cast<size_type>(Columns)]> copy;
    DEVLOG_UNROLLED
    for (int i = 0; i < Rows * Columns; ++i)
        copy.x[i / Columns][i % Columns] = tensor(i / Columns, i % Columns);
    return copy;
}

// Whether a tensor may be in registers, where a loop that is not unrolled would move it to the stack.
template <class Tensor>
DEVLOG_INLINE constexpr bool may_be_in_registers() {
    using size = decltype(cute::size(any<const Tensor>()));
    if constexpr (cute::is_rmem<Tensor>::value && cute::is_static<size>::value)
        return size::value <= most_copied_elements;
    else
        return false;
}

struct no_names {
    static DEVLOG_INLINE constexpr const char *text() { return ""; }
};

template <class Tuple, u32... Index>
DEVLOG_INLINE auto tuple_of(const Tuple &parts, indices<Index...>) {
    return field_list<no_names, bare<decltype(cute::get<Index>(parts))>...>{{{cute::get<Index>(parts)}...}};
}

template <class... Parts>
struct tuple_fields {
    template <class Tuple>
    static DEVLOG_INLINE auto of(const Tuple &parts) {
        return tuple_of(parts, typename count_to<sizeof...(Parts)>::type{});
    }
};

template <class Element, int Count>
struct list_fields_of {
    template <class Container>
    static DEVLOG_INLINE auto of(const Container &container) {
        return list_of<Element, Count>(container);
    }
};

} // namespace devlog::detail

namespace devlog {

// ---- Arrays. cute::array is laid out as std::array is, and needs nothing here. ----

template <class T, int Length, bool RegisterSized>
struct fields<cutlass::Array<T, Length, RegisterSized>> : detail::list_fields_of<T, Length> {};
template <class T, int Length, int Alignment>
struct fields<cutlass::AlignedArray<T, Length, Alignment>> : detail::list_fields_of<T, Length> {};
template <class T, size_t Length, size_t Alignment>
struct fields<cute::array_aligned<T, Length, Alignment>> : detail::list_fields_of<T, static_cast<int>(Length)> {};
template <class T, size_t Length>
struct fields<cute::array_subbyte<T, Length>> : detail::list_fields_of<T, static_cast<int>(Length)> {};

// ---- Coordinates and shapes. ----

template <int Rank, class Index, class LongIndex>
struct fields<cutlass::Coord<Rank, Index, LongIndex>> : detail::list_fields_of<Index, Rank> {};

template <>
struct fields<cutlass::MatrixCoord> {
    static DEVLOG_INLINE auto of(const cutlass::MatrixCoord &c) { return DEVLOG_FIELDS(c.row(), c.column()); }
};

template <>
struct fields<cutlass::gemm::GemmCoord> {
    static DEVLOG_INLINE auto of(const cutlass::gemm::GemmCoord &c) { return DEVLOG_FIELDS(c.m(), c.n(), c.k()); }
};

template <>
struct fields<cutlass::Tensor4DCoord> {
    static DEVLOG_INLINE auto of(const cutlass::Tensor4DCoord &c) { return DEVLOG_FIELDS(c.n(), c.h(), c.w(), c.c()); }
};

template <class... Parts>
struct fields<cute::tuple<Parts...>> : detail::tuple_fields<Parts...> {};
template <class... Parts>
struct fields<cute::ArithmeticTuple<Parts...>> : detail::tuple_fields<Parts...> {};

// Without this, the `_` of a slice would log as the 0 that it converts to.
template <>
struct fields<cute::Underscore> {
    static DEVLOG_INLINE char of(const cute::Underscore &) { return '_'; }
};

// ---- Layouts. ----

template <class Shape, class Stride>
struct fields<cute::Layout<Shape, Stride>> {
    static DEVLOG_INLINE auto of(const cute::Layout<Shape, Stride> &l) { return DEVLOG_FIELDS(l.shape(), l.stride()); }
};

template <class A, class Offset, class B>
struct fields<cute::ComposedLayout<A, Offset, B>> {
    static DEVLOG_INLINE auto of(const cute::ComposedLayout<A, Offset, B> &l) {
        return DEVLOG_FIELDS(l.layout_a(), l.offset(), l.layout_b());
    }
};

template <int Bits, int Base, int Shift>
struct fields<cute::Swizzle<Bits, Base, Shift>> {
    static DEVLOG_INLINE auto of(const cute::Swizzle<Bits, Base, Shift> &) {
        const int bits = Bits, base = Base, shift = Shift;
        return DEVLOG_FIELDS(bits, base, shift);
    }
};

// This is a stride of a tensor of coordinates, such as TMA's.
template <class Scale, int... Modes>
struct fields<cute::ScaledBasis<Scale, Modes...>> {
    static DEVLOG_INLINE auto of(const cute::ScaledBasis<Scale, Modes...> &basis) {
        const cute::tuple<cute::Int<Modes>...> mode;
        return DEVLOG_FIELDS(basis.value(), mode);
    }
};

// ---- Tensors. One of rank 2 logs as a matrix, and any other as a list in the order of its 1-D index. ----

template <class Engine, class Layout>
struct fields<cute::Tensor<Engine, Layout>> {
    using tensor = cute::Tensor<Engine, Layout>;
    using element = typename tensor::value_type;

    static DEVLOG_INLINE auto of(const tensor &t) {
        if constexpr (detail::may_be_in_registers<tensor>() && tensor::rank == 2)
            return detail::rows_of<decltype(cute::size<0>(t))::value, decltype(cute::size<1>(t))::value>(t);
        else if constexpr (detail::may_be_in_registers<tensor>())
            return detail::list_of<element, decltype(cute::size(t))::value>(t);
        else if constexpr (tensor::rank == 2)
            return detail::sequence<detail::by_coordinate<tensor>, void>{
                {&t}, detail::length_from(cute::size<0>(t)), detail::length_from(cute::size<1>(t)), true};
        else
            return detail::list_in_memory<element>(t, cute::size(t));
    }
};

template <class Element, class Layout>
struct fields<cutlass::TensorView<Element, Layout>, cute::enable_if_t<Layout::kRank == 2>> {
    using view = cutlass::TensorView<Element, Layout>;

    static DEVLOG_INLINE auto of(const view &v) {
        return detail::sequence<detail::by_matrix_coordinate<view>, void>{
            {&v}, detail::length_from(v.extent(0)), detail::length_from(v.extent(1)), v.good()};
    }
};

} // namespace devlog

#endif
#endif
