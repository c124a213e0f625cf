/* The gate: a kernel that may fault, the driver's dump, the inspector thread, and two threads of the program.
 *
 * The library's side follows host/journal/gate.c and host/session/inspector.c. The GPU and the driver behave as
 * host/journal/gate.h describes. One thread queues work behind the kernel and waits for it. The other uses a healthy
 * context, whose gate it may make at any time. */

mtype:scenarios = { full_journal };
mtype:variants = {
    nothing,
    close_first,   /* The inspector reads the dump before it closes the gates. */
    checkpoint,    /* A launch has no gate ahead of it. */
    side_stream,   /* A copy's gate runs on the copy engine. */
    idle_probe,    /* A copy needs no gate if the driver says that its stream is idle. */
    wait_probe,    /* A wait is believed if the driver says that it succeeded. */
    await_error,   /* The inspector reopens the gates without waiting for the error. */
    noted_error,   /* A probe ignores the error that the inspector has noted in the gate. */
    reopening_lock /* A gate may be made while the gates reopen. */
};
#include "options.pml"

/* A fault stops the compute queues. Once the dump is written they run on, and only then does the context fail. */
mtype:phases = { running, stopped, running_on, failed };
mtype:phases gpu = running;
#define COMPUTES (gpu == running || gpu == running_on)
#define HAS_FAULTED (gpu != running)

bool kernel_finished, dump_begun, dump_read, explained;

/* The work behind the kernel. It writes memory that the host sees. */
mtype:kinds = { no_work, launch, copy };
mtype:kinds work = no_work;
bool work_is_gated, work_finished;
bool probe_is_queued, probe_finished;

/* The library's words. */
#define FAULTING 0
#define HEALTHY 1
bool word[2];
bool is_listed; /* The healthy context has a gate. The other has had one since before its launch. */
bool has_error; /* The inspector has noted the error in the gate of the context that faulted. */
bool closed, busy, locked;

inline lock() {
    atomic { !locked || without == reopening_lock -> locked = true }
}

/* ---- The GPU and the driver ---- */

proctype kernel_and_driver() {
    if
    :: kernel_finished = true
    :: gpu = stopped;
        /* A kernel whose faulting warp has exited counts as finished at once. */
        if
        :: kernel_finished = true
        :: skip
        fi;
        dump_begun = true;
        dump_read -> gpu = running_on;
        kernel_finished = true;
        gpu = failed
    fi
}

#define GATE_ENGINE_RUNS (COMPUTES || (work == copy && without == side_stream && gpu != failed))

proctype queued_work() {
    kernel_finished;
    !work_is_gated || (GATE_ENGINE_RUNS && !word[FAULTING]) || gpu == failed;
    atomic {
        if
        :: gpu == failed
        :: COMPUTES || (work == copy && gpu == stopped) ->
            /* Nothing behind a fault reaches the host. */
            assert(!HAS_FAULTED);
            work_finished = true
        fi
    }
}

proctype probe_queue() {
end:
    do
    :: atomic { probe_is_queued && COMPUTES -> probe_is_queued = false; probe_finished = true }
    od
}

/* ---- The library ---- */

inline close_gates() {
    closed = true;
    word[FAULTING] = true;
    if
    :: is_listed -> word[HEALTHY] = true
    :: else
    fi
}

proctype inspector() {
end:
    dump_begun;
    busy = true;
    if
    :: without == close_first -> dump_read = true; close_gates()
    :: else -> close_gates(); dump_read = true
    fi;
    explained = true;
    if
    :: without == await_error
    :: else -> gpu == failed -> has_error = true
    fi;
    lock();
    if
    :: is_listed -> word[HEALTHY] = false
    :: else
    fi;
    word[FAULTING] = has_error;
    closed = false;
    locked = false;
    busy = false
}

/* The thread may be held up for any time between the driver's answer and each test that follows it. */
inline probe() {
    atomic { probe_finished = false; probe_is_queued = true }
    atomic { probe_finished || closed || gpu == failed -> healthy = gpu != failed }
    healthy = healthy && !closed;
    healthy = healthy && (!has_error || without == noted_error)
}

/* This is gate_stream, for a copy. */
inline gate_copy() {
    healthy = kernel_finished && gpu != failed;
    if
    :: healthy && without != idle_probe -> probe()
    :: else
    fi;
    work_is_gated = !healthy
}

/* This is the wrapper of a wait, with gate_confirm_health and inspector_correct_result. */
inline wait_for_stream() {
    atomic { (work == no_work -> kernel_finished : work_finished) || gpu == failed -> succeeded = gpu != failed }
    if
    :: succeeded && without == wait_probe -> healthy = true
    :: succeeded && without != wait_probe && !closed -> probe()
    :: else -> healthy = false
    fi;
    if
    :: !healthy -> !busy; succeeded = succeeded && gpu != failed
    :: else
    fi
}

/* ---- The program ---- */

proctype faulting_thread() {
    bool healthy, succeeded;
    if
    :: work = launch; work_is_gated = without != checkpoint; run queued_work()
    :: work = copy; gate_copy(); run queued_work()
    :: skip
    fi;
    wait_for_stream();
    /* The program gets an error if and only if there was a fault, and by then the dump has been read. */
    assert(succeeded == !HAS_FAULTED);
    assert(succeeded || explained)
}

/* This is add_gate, and then work behind that gate. If the gate stayed closed, the run would end in a deadlock. */
proctype healthy_thread() {
    lock();
    is_listed = true;
    if
    :: closed -> word[HEALTHY] = true
    :: else
    fi;
    locked = false;
    !word[HEALTHY]
}

init {
    atomic {
        read_options();
        run kernel_and_driver();
        run probe_queue();
        run inspector();
        run faulting_thread();
        run healthy_thread()
    }
}
