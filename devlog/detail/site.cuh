// Gives a statement its site number, and publishes its text in the ring when it first runs.
#ifndef DEVLOG_DETAIL_SITE_CUH
#define DEVLOG_DETAIL_SITE_CUH

#include "statement.cuh"

namespace devlog::detail {

// A function's name as a template argument: its key, with its size in the low 16 bits.
DEVLOG_INLINE constexpr u64 name_key(const char *name) {
    u64 key = DEVLOG_KEY_SEED;
    u32 size = 0;
    do
        key = devlog_key_add(key, static_cast<u8>(name[size]));
    while (name[size++] != '\0');
    return key << 16 | size;
}

struct site_text {
    u64 key;
    u32 line;
    u32 traits;
    const char *function;
    u32 function_size;
    const char *source;
    u32 source_size;
};

template <u32... Types>
DEVLOG_INLINE constexpr u64 site_key(u64 function, source_text text, u32 traits) {
    u64 key = function;
    for (u32 i = 0; i < text.size; ++i)
        key = devlog_key_add(key, static_cast<u8>(text.bytes[i]));
    ((key = devlog_key_add(key, Types)), ...);
    key = devlog_key_add(devlog_key_add(key, text.line), traits);
    const u64 bytes = sizeof(devlog_site) + sizeof...(Types) + (function & 0xffffU) + text.size;
    return (key & ~u64{DEVLOG_SITE_MASK}) | (bytes + DEVLOG_SITE_GRANULE_BYTES - 1U) / DEVLOG_SITE_GRANULE_BYTES;
}

DEVLOG_INLINE u64 site_address(control_ref control, u32 site) {
    return port::peek(&control->sites) + site * DEVLOG_SITE_GRANULE_BYTES;
}

// Walks the sites to the one with this key, or claims the space after the last. All arrivers get the same answer.
DEVLOG_INLINE u32 place_site(control_ref control, u64 key) {
    u32 site = 1;
    DEVLOG_ROLLED
    while (site + (static_cast<u32>(key) & DEVLOG_SITE_MASK) < DEVLOG_SITE_COUNT) {
        u64 owner = port::load(&control->site_owners[site]);
        if (owner == 0)
            owner = port::compare_and_swap(&control->site_owners[site], u64{0}, key);
        if (owner == 0 || owner == key)
            return site;
        site += static_cast<u32>(owner) & DEVLOG_SITE_MASK;
    }
    return 0;
}

// Each arriver writes the same bytes, so nobody waits for a publisher that may have died.
template <u32... Types>
DEVLOG_INLINE void publish_site(u64 to, const site_text &text) {
    port::send(to + 16U, static_cast<u32>(text.key), static_cast<u32>(text.key >> 32), text.line, text.traits);
    to += sizeof(devlog_site);
    (port::send_byte(to++, Types), ...);
    DEVLOG_ROLLED
    for (u32 i = 0; i < text.function_size + text.source_size; ++i) {
        const char *from = i < text.function_size ? text.function + i : text.source + (i - text.function_size);
        port::send_byte(to + i, static_cast<u8>(*from));
    }
    // ORDER(publish), paired with ORDER(copy): whoever finds the site in the cache may name it in an entry.
    port::fence();
}

DEVLOG_INLINE constexpr u32 first_cache_slot(u64 key) {
    return static_cast<u32>(key >> 32) % DEVLOG_SITE_CACHE_SLOTS;
}

// The site that a word of the cache gives this key. It is above DEVLOG_SITE_MASK if the word is not this key's.
DEVLOG_INLINE u64 cached_site(u64 word, u64 key) {
    return word ^ (key & ~u64{DEVLOG_SITE_MASK});
}

// The slow path, for a site that the first look missed. Returns 0 if the site table is full.
template <u32... Types>
DEVLOG_INLINE u32 search_for_site(control_ref control, const site_text &text, indices<Types...>) {
    const u64 name = text.key & ~u64{DEVLOG_SITE_MASK};
    u32 slot = first_cache_slot(text.key);
    u64 found = 0;
    DEVLOG_ROLLED
    do {
        found = cached_site(port::load(&control->site_cache[slot]), name);
        if (found == name) {
            found = place_site(control, text.key);
            if (found == 0) {
                port::send(port::peek(&control->words) + 80U, 1U); // sites_full
                break;
            }
            publish_site<Types...>(site_address(control, static_cast<u32>(found)), text);
            port::compare_and_swap(&control->site_cache[slot], u64{0}, name | found);
        }
        slot = (slot + 1U) % DEVLOG_SITE_CACHE_SLOTS;
    } while (found > DEVLOG_SITE_MASK);
    return static_cast<u32>(found);
}

// `word` is a first look at the cache. It is taken apart, so that other work can go on while it is on its way.
template <class Types>
DEVLOG_INLINE u32 site_from(u64 word, control_ref control, const site_text &text, Types types) {
    const u64 found = cached_site(word, text.key);
    return __builtin_expect(found <= DEVLOG_SITE_MASK, 1) ? static_cast<u32>(found)
                                                          : search_for_site(control, text, types);
}

template <u32... Types>
DEVLOG_INLINE u32 find_site(control_ref control, const site_text &text) {
    return site_from(port::peek(&control->site_cache[first_cache_slot(text.key)]), control, text, indices<Types...>{});
}

template <u32 Kind, u32 Level, u64 Function, class Source, u32... Types>
DEVLOG_INLINE site_text text_of(const char *function, indices<Types...>) {
    constexpr source_text text = Source::text();
    static_assert(text.size <= 16384, "devlog: a statement's text is limited to 16 KiB");
    constexpr u32 traits = Kind | Level << 8 | static_cast<u32>(sizeof...(Types)) << 16;
    constexpr u64 key = site_key<Types...>(Function, text, traits);
#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)
    // nvcc makes the key, but the host's compiler makes the name, and the two spell some names differently.
    if (const u64 name = name_key(function); name != Function)
        return {site_key<Types...>(name, text, traits), text.line,  traits,   function,
                static_cast<u32>(name & 0xffffU),       text.bytes, text.size};
#endif
    return {key, text.line, traits, function, Function & 0xffffU, text.bytes, text.size};
}

template <u32 Kind, u32 Level, u64 Function, class Source, u32... Types>
DEVLOG_INLINE u32 site_of(control_ref control, const char *function, indices<Types...> types) {
    return find_site<Types...>(control, text_of<Kind, Level, Function, Source>(function, types));
}

} // namespace devlog::detail

#endif
