// The few tools for lists of types that the header needs, since NVRTC has no standard library.
#ifndef DEVLOG_DETAIL_TUPLE_CUH
#define DEVLOG_DETAIL_TUPLE_CUH

#include "port.cuh"

namespace devlog::detail {

using size_type = decltype(sizeof 0);

// This stands in for std::type_identity.
template <class T>
struct exactly {
    using type = T;
};

template <bool Condition, class Then, class Otherwise>
struct choice : exactly<Then> {};
template <class Then, class Otherwise>
struct choice<false, Then, Otherwise> : exactly<Otherwise> {};

template <bool Condition, class Then, class Otherwise>
using conditional = typename choice<Condition, Then, Otherwise>::type;

template <class T>
struct unqualified : exactly<T> {};
template <class T>
struct unqualified<const T> : exactly<T> {};
template <class T>
struct unqualified<volatile T> : exactly<T> {};
template <class T>
struct unqualified<const volatile T> : exactly<T> {};
template <class T>
struct unqualified<T &> : unqualified<T> {};

// A type without its reference, const and volatile.
template <class T>
using bare = typename unqualified<T>::type;

template <u32... Index>
struct indices {};

template <u32 Count, u32... Index>
struct count_to : count_to<Count - 1U, Count - 1U, Index...> {};

template <u32... Index>
struct count_to<0, Index...> {
    using type = indices<Index...>;
};

template <u32 Index, class T>
struct slot {
    T value;
};

template <class Indices, class... Types>
struct slots;

template <u32... Index, class... Types>
struct slots<indices<Index...>, Types...> : slot<Index, Types>... {};

template <class... Types>
using tuple = slots<typename count_to<sizeof...(Types)>::type, Types...>;

template <u32 Index, class T>
DEVLOG_INLINE const T &nth(const slot<Index, T> &one) {
    return one.value;
}

} // namespace devlog::detail

#endif
