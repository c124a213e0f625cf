/* The writer's two fences: one after it publishes a site, and one after a failed assertion's record. */

mtype:scenarios = {
    new_site,        /* publish_site in devlog/detail/site.cuh, and entry_take in host/ring/entry.c */
    failed_assertion /* record_failure in devlog/detail/failure.cuh */
};
mtype:variants = {
    nothing,
    publish,   /* There is no fence between a site's text and its place in the cache. */
    copy,      /* A reader's loads are relaxed. */
    last_words /* There is no fence between a failed assertion's record and the freezing of the log. */
};
#include "options.pml"
#include "memory.pml"

inline fence_unless(variant) {
    if
    :: without != variant -> fence()
    :: else
    fi
}

/* ---- One writer publishes a site. Another finds it in the cache, and names it in an entry. ---- */

#define KEY 0
#define TEXT 1
#define CACHE 2
#define ENTRY 3

proctype publisher() {
    store(KEY, true, RELAXED);
    store(TEXT, true, RELAXED);
    fence_unless(publish);
    store(CACHE, true, RELAXED)
}

proctype second_writer() {
    memory[CACHE] -> memory[ENTRY] = true
}

/* A reader refuses a torn site, so an entry that came before its site would be lost if the publisher died. */
proctype reader() {
    atomic {
        load(ENTRY, without != copy);
        load(KEY, without != copy);
        load(TEXT, without != copy)
    }
    finish_loads();
    assert(!loaded[0] || (loaded[1] && loaded[2]))
}

/* ---- One thread records its failure. It or another may then stop the kernel, and stores in flight are lost. ---- */

#define KEPT_RECORD 0
#define LOG_RECORD 1
#define IS_FROZEN 2

inline stop_kernel() {
    assert(memory[KEPT_RECORD] && memory[LOG_RECORD])
}

proctype recording_thread() {
    store(KEPT_RECORD, true, RELAXED);
    store(LOG_RECORD, true, RELAXED);
    fence_unless(last_words);
    store(IS_FROZEN, true, RELAXED);
    stop_kernel()
}

proctype waiting_thread() {
    memory[IS_FROZEN] -> stop_kernel()
}

init {
    atomic {
        read_options();
        if
        :: scenario == new_site -> run publisher(); run second_writer(); run reader()
        :: scenario == failed_assertion -> run recording_thread(); run waiting_thread()
        fi
    }
}
