/* Weakly ordered memory, for one thread whose stores may be reordered and one whose loads may be.
 *
 * A store arrives after earlier stores to its own word, and a release arrives after all earlier stores. A load is made
 * after earlier loads of its own word, and after earlier acquires. Every other order is tried. The sets below have a
 * bit for each access, in program order. */

#define RELAXED false
#define RELEASE true
#define ACQUIRE true
#define WORDS 5
#define MOST_STORES 12
#define MOST_LOADS 6

byte memory[WORDS];

byte store_count, store_word[MOST_STORES], store_value[MOST_STORES];
short stores_in_flight, stores_to[WORDS], store_follows[MOST_STORES];

byte load_count, load_word[MOST_LOADS], loads_waiting, acquires, loads_of[WORDS], load_follows[MOST_LOADS];
byte loaded[MOST_LOADS]; /* What each load gave, once finish_loads has returned. */

inline store(word, value, is_release) {
    d_step {
        store_word[store_count] = word;
        store_value[store_count] = value;
        store_follows[store_count] = (is_release -> (1 << store_count) - 1 : stores_to[word]);
        stores_to[word] = stores_to[word] | 1 << store_count;
        stores_in_flight = stores_in_flight | 1 << store_count;
        store_count++
    }
}

inline fence() {
    stores_in_flight == 0
}

#define IS_READY(set, follows, i) ((set & 1 << i) && !(set & follows[i]))
#define ARRIVE(i) \
    :: d_step { \
        IS_READY(stores_in_flight, store_follows, i) -> \
        memory[store_word[i]] = store_value[i]; stores_in_flight = stores_in_flight ^ 1 << i \
    }

active proctype bus() {
end:
    do
    ARRIVE(0) ARRIVE(1) ARRIVE(2) ARRIVE(3) ARRIVE(4) ARRIVE(5)
    ARRIVE(6) ARRIVE(7) ARRIVE(8) ARRIVE(9) ARRIVE(10) ARRIVE(11)
    od
}

/* A processor may make a load before it knows the outcome of an earlier branch. So a reader lists all its loads, and
 * makes its tests afterwards. */
inline load(word, is_acquire) {
    d_step {
        load_word[load_count] = word;
        load_follows[load_count] = acquires | loads_of[word];
        loads_of[word] = loads_of[word] | 1 << load_count;
        acquires = acquires | (is_acquire -> 1 << load_count : 0);
        loads_waiting = loads_waiting | 1 << load_count;
        load_count++
    }
}

#define MAKE(i) \
    :: d_step { \
        IS_READY(loads_waiting, load_follows, i) -> \
        loaded[i] = memory[load_word[i]]; loads_waiting = loads_waiting ^ 1 << i \
    }

inline finish_loads() {
    do
    MAKE(0) MAKE(1) MAKE(2) MAKE(3) MAKE(4) MAKE(5)
    :: loads_waiting == 0 -> break
    od;
    skip
}
