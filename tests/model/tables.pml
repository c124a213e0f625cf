/* The ring's tables, which one host thread writes while any reader copies them.
 *
 * The reader may finish while any of the owner's stores are still in flight, which is also what it sees if the owner
 * dies there. */

mtype:scenarios = {
    journal,     /* host/journal/slots.c and host/ring/journal_slots.c */
    allocations, /* host/journal/allocations.c and host/ring/memory_history.c */
    area,        /* store_area_add in host/ring/store.c, and host/ring/area.c */
    overflow     /* store_open_overflow in host/ring/store.c, and ring_overflow in host/ring/ring.c */
};
/* A label's own variant makes the owner's stores relaxed, and the one with `_reader` makes the reader's loads so. */
mtype:variants = {
    nothing,
    slot, slot_reader,
    allocation, allocation_reader,
    died_last, /* A free stores `died` before the stack that comes with it. */
    area_claimed, area_claimed_reader,
    area_written, area_written_reader,
    overflow_open, overflow_open_reader
};
#include "options.pml"
#include "memory.pml"

/* ---- A journal slot holds a launch's number and two more words. Here each word of launch N is N. ---- */

#define NUMBER 0

inline store_slot(number) {
    store(NUMBER, 0, RELAXED);
    store(1, number, without != slot);
    store(2, number, without != slot);
    store(NUMBER, number, without != slot)
}

proctype journal_reader() {
    atomic {
        load(NUMBER, without != slot_reader);
        load(NUMBER, without != slot_reader);
        load(1, without != slot_reader);
        load(2, without != slot_reader);
        load(NUMBER, without != slot_reader)
    }
    finish_loads();
    if
    :: loaded[0] != 0 && loaded[1] == loaded[0] && loaded[4] == loaded[0] ->
        assert(loaded[2] == loaded[0] && loaded[3] == loaded[0])
    :: else
    fi
}

/* ---- An allocation's slot is rewritten by a free, and again by the next allocation to use it. ---- */

#define BORN 0
#define DIED 1
#define BASE 2
#define FREED_AT 3

/* Here an allocation's base is the time of its birth, and the stack of a free is the time of that free. */
inline store_allocation(born, died) {
    store(FREED_AT, (without == died_last -> 0 : died), without != allocation);
    store(BASE, born, without != allocation);
    store(DIED, died, without != allocation);
    if
    :: without == died_last -> store(FREED_AT, died, RELEASE)
    :: else
    fi;
    store(BORN, born, without != allocation)
}

proctype history_reader() {
    atomic {
        load(BORN, without != allocation_reader);
        load(DIED, without != allocation_reader);
        load(BASE, without != allocation_reader);
        load(FREED_AT, without != allocation_reader);
        load(BORN, without != allocation_reader)
    }
    finish_loads();
    if
    :: loaded[BORN] != 0 && loaded[4] == loaded[BORN] ->
        assert(loaded[BASE] == loaded[BORN]);
        assert(loaded[DIED] == 0 || (loaded[DIED] > loaded[BORN] && loaded[FREED_AT] == loaded[DIED]))
    :: else
    fi
}

/* ---- The area has three words, and an object has two, so objects wrap. The word for position P holds P + 1. ---- */

#define AREA_WORDS 3
#define CLAIMED 3
#define WRITTEN 4
#define HOLDS(written, claimed) \
    (position + 2 <= written && position + AREA_WORDS >= (claimed > written -> claimed : written))

inline store_object(start) {
    store(CLAIMED, start + 2, RELAXED);
    store(start % AREA_WORDS, start + 1, without != area_claimed);
    store((start + 1) % AREA_WORDS, start + 2, without != area_claimed);
    store(WRITTEN, start + 2, without != area_written)
}

proctype area_reader(byte position) {
    atomic {
        load(WRITTEN, without != area_written_reader);
        load(CLAIMED, RELAXED);
        load(position % AREA_WORDS, without != area_claimed_reader);
        load((position + 1) % AREA_WORDS, without != area_claimed_reader);
        load(WRITTEN, without != area_written_reader);
        load(CLAIMED, RELAXED)
    }
    finish_loads();
    if
    :: HOLDS(loaded[0], loaded[1]) && HOLDS(loaded[4], loaded[5]) ->
        assert(loaded[2] == position + 1 && loaded[3] == position + 2)
    :: else
    fi
}

/* ---- The overflow table is given memory, which is a store here, and is then declared open. ---- */

#define IS_BACKED 0
#define IS_OPEN 1

proctype overflow_reader() {
    atomic {
        load(IS_OPEN, without != overflow_open_reader);
        load(IS_BACKED, RELAXED)
    }
    finish_loads();
    assert(!loaded[0] || loaded[1])
}

init {
    atomic {
        read_options();
        if
        :: scenario == journal ->
            store_slot(1);
            store_slot(2);
            store_slot(3);
            run journal_reader()
        :: scenario == allocations ->
            memory[BORN] = 1;
            memory[BASE] = 1;
            store_allocation(1, 2);
            store(BORN, 0, without != allocation);
            store_allocation(3, 0);
            run history_reader()
        :: scenario == area ->
            store_object(0);
            store_object(2);
            store_object(4);
            if
            :: run area_reader(0)
            :: run area_reader(2)
            :: run area_reader(4)
            fi
        :: scenario == overflow ->
            store(IS_BACKED, true, RELAXED);
            store(IS_OPEN, true, without != overflow_open);
            run overflow_reader()
        fi
    }
}
