/* Has the driver write a core dump when a kernel faults, and reads it. */
#include "session/inspector.h"

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/loader_lock.h"
#include "base/notice.h"
#include "base/thread.h"
#include "drain/drain.h"
#include "journal/gate.h"
#include "process/process.h"
#include "process/process_dir.h"
#include "session/dump_settings.h"
#include "session/explain.h"
#include "session/fault.h"
#include "session/session.h"
#include "session/state.h"
#include "stack/stack.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define INSPECTION_TIMEOUT_NS (120 * NS_PER_S)
#define ERROR_TIMEOUT_NS (5 * NS_PER_S) /* After a dump the error takes 25 ms, or a second for a failed assert. */
/* The error comes before the driver has tidied up after its dump, and driver 580 can crash if the process exits
 * meanwhile. After a trap that is certain, and the error is held back for as long as it takes with dumps off. */
#define AFTER_TRAP_NS (300 * NS_PER_MS)
#define TIDYING_NS (800 * NS_PER_MS)
#define LONGEST_TIDYING_NS (30 * NS_PER_S)

enum mode { MODE_UNDECIDED, MODE_OFF, MODE_USERS_DUMPS, MODE_FULL, MODE_LIGHT };

static struct {
    _Atomic enum mode mode;
    atomic_bool busy;
    atomic_uint ending;          /* How many threads are in a call that may destroy a context. */
    atomic_bool may_abort;       /* In light mode: the report is out, so the driver may end the process. */
    _Atomic CUresult true_error; /* What the last fault gives with dumps off, if the driver now gives another. */
    _Atomic unsigned long long newest_id; /* The id of the newest context that there was at that fault. */
    _Atomic int64_t tidy_ns;              /* When the driver is taken to have tidied up after its last dump. */
    atomic_uint idle_during_dump; /* How many of the driver's threads were idle at a fault's dump, until it is tidy. */
    struct problem why_off;       /* This is empty if inspection is on, or if the user turned it off. */
    struct sigaction abort_before;
    pthread_mutex_t explaining; /* It is held while rings are given results. No CUDA call is made under it. */
} inspector = {.explaining = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local bool is_inspector_thread;

bool inspector_is_busy(void) {
    return inspector.busy;
}

/* The driver aborts on a thread of its own as soon as its dump is written, which is before the dump has been read. */
static void hold_abort(int number) {
    const int64_t deadline_ns = clock_steady_ns() + INSPECTION_TIMEOUT_NS;
    while (!inspector.may_abort && !is_inspector_thread && clock_steady_ns() < deadline_ns)
        clock_sleep_ns(NS_PER_MS);
    sigaction(SIGABRT, &inspector.abort_before, NULL);
    (void)raise(number);
}

static void correct_errors(CUresult error, bool even_if_unseen) {
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        struct ring_state *state = context_state(context);
        if (context->explained || state->inspection_stage < RING_INSPECTED_FAULT)
            continue;
        if (even_if_unseen)
            context_store_error(context, error);
        else
            context_check_error(context);
        if (error != CUDA_SUCCESS && context->dead)
            STATE_STORE(state->error, error);
    }
}

/* The GPU stays stopped, and the driver never gives an error, so the dump says which it would have been. */
static void end_process_after(enum fault_kind kind) {
    correct_errors(explain_error_of(kind), true);
    fault_report();
    /* No exception will be raised, so this is all that a Python program's user will see of where it was. */
    struct buffer traceback = {0};
    stack_add_python_threads(&traceback);
    notice_lines(traceback.bytes, traceback.size);
    buffer_free(&traceback);
    /* The end is certain, so the archive can be told of it, and be whole. */
    if (context_first() != NULL) {
        STATE_STORE(context_state(context_first())->signal, SIGABRT);
        drain_flush_to_disk();
    }
    inspector.may_abort = true;
}

/* On a GPU that other processes keep busy, tidying can take any time. The driver's thread that met the fault waits for
 * it, and only then becomes idle again. */
static void let_driver_tidy_up(void) {
    while (clock_steady_ns() < inspector.tidy_ns)
        clock_sleep_ns(10 * NS_PER_MS);
    while (inspector.idle_during_dump != 0 && thread_count_idle_drivers() <= inspector.idle_during_dump &&
           clock_steady_ns() < inspector.tidy_ns + LONGEST_TIDYING_NS)
        clock_sleep_ns(10 * NS_PER_MS);
    inspector.idle_during_dump = 0;
}

/* `was_ending` says that the fault came while a reset was waiting for its kernel. That context can't be asked for its
 * error. */
static void let_program_go_on(enum fault_kind kind, bool was_ending) {
    const int64_t read_ns = clock_steady_ns();
    const bool is_disguised = kind == FAULT_ASSERT || kind == FAULT_TRAP;
    inspector.true_error = is_disguised ? explain_error_of(kind) : CUDA_SUCCESS;
    for (const struct context *context = context_first(); context != NULL; context = context->next)
        inspector.newest_id = context->id > inspector.newest_id ? context->id : inspector.newest_id;
    /* A fault's error is sure to come, and the gates must hold until then, however busy the GPU is. */
    const int64_t deadline_ns = read_ns + (kind != FAULT_NONE ? INSPECTION_TIMEOUT_NS / 2 : ERROR_TIMEOUT_NS);
    while (inspector.ending != 0 && clock_steady_ns() < deadline_ns)
        clock_sleep_ns(NS_PER_MS);
    const bool is_unseen = !gates_await_error(deadline_ns, was_ending) && was_ending && kind != FAULT_NONE;
    inspector.tidy_ns = clock_steady_ns() + TIDYING_NS;
    /* The driver loads a library to write the dump. Only a handler that is added now runs before its destructors. */
    (void)atexit(let_driver_tidy_up);
    correct_errors(is_unseen ? explain_error_of(kind) : inspector.true_error, is_unseen);
    if (kind == FAULT_TRAP || kind == FAULT_OTHER || kind == FAULT_NONE) {
        while (clock_steady_ns() < read_ns + AFTER_TRAP_NS)
            clock_sleep_ns(10 * NS_PER_MS);
    }
    gates_reopen();
    inspector.busy = false;
}

static void *await_dumps(void *unused) {
    is_inspector_thread = true;
    for (int fd; (fd = dump_fifo_await()) >= 0;) {
        /* The driver can't finish its dump, and so can't let the GPU run on, until this thread reads. */
        const bool is_light = inspector.mode == MODE_LIGHT;
        inspector.busy = true;
        const bool was_ending = inspector.ending != 0;
        gates_close();
        if (is_light)
            sigaction(SIGABRT, &(struct sigaction){.sa_handler = hold_abort}, &inspector.abort_before);
        const bool for_hang = explain_begin();
        const unsigned idle_threads = thread_count_idle_drivers();
        struct classifier *classifier = classifier_open();
        struct dump dump;
        struct problem problem;
        const bool has_dump = dump_fifo_read(fd, &dump, &problem);

        pthread_mutex_lock(&inspector.explaining);
        const enum fault_kind kind = has_dump ? explain_dump(&dump, classifier, for_hang, false) : FAULT_NONE;
        if (!has_dump)
            explain_failure(problem.text);
        pthread_mutex_unlock(&inspector.explaining);
        dump_free(&dump);
        classifier_close(classifier);
        const bool is_ending = was_ending || inspector.ending != 0; /* The driver's thread ends with its context. */
        inspector.idle_during_dump = kind != FAULT_NONE && !is_ending && !is_light ? idle_threads : 0;
        if (is_light)
            end_process_after(kind);
        else
            let_program_go_on(kind, is_ending);
    }
    return unused;
}

static bool turn_on(bool is_light, struct problem *problem) {
    if (dump_settings_belong_to_tool())
        return problem_set(problem, "a debugger, sanitizer or profiler is attached");
    const char *folder = process_dir_path();
    char trigger[PATH_MAX + 64];
    (void)snprintf(trigger, sizeof trigger, "%s/%s", folder, PROCESS_TRIGGER);
    const unsigned held = descriptors_hold_standard();
    const char *file = dump_fifo_create(folder[0] != '\0' ? folder : P_tmpdir, problem);
    descriptors_release(held);
    if (file == NULL || !dump_settings_apply(file, folder[0] != '\0' ? trigger : NULL, is_light, problem))
        return false;
    if (thread_start_detached("devlog-inspect", await_dumps, NULL) == 0)
        return true;
    dump_settings_restore();
    return problem_set(problem, "devlog couldn't start a thread; raise `ulimit -u`");
}

void inspector_forbid(const char *reason) {
    problem_set(&inspector.why_off, "%s", reason);
}

void inspector_after_driver_init(void) {
    static pthread_mutex_t deciding = PTHREAD_MUTEX_INITIALIZER;
    struct problem ignored;
    if (inspector.mode != MODE_UNDECIDED || driver_load(&ignored) != DRIVER_READY)
        return;
    session_start_host();
    /* A second thread waits here, since it must not make a context before the settings are in place. */
    if (!lock_unless_loading(&deciding))
        return;
    if (inspector.mode == MODE_UNDECIDED) {
        const bool is_light = session.settings.journal == DEVLOG_JOURNAL_LIGHT;
        enum mode mode = MODE_OFF;
        if (dump_settings_are_users())
            mode = MODE_USERS_DUMPS;
        else if (session.settings.inspect == DEVLOG_INSPECT_OFF)
            inspector.why_off.text[0] = '\0';
        else if (inspector.why_off.text[0] == '\0' && turn_on(is_light, &inspector.why_off))
            mode = is_light ? MODE_LIGHT : MODE_FULL;
        else if (session.settings.inspect == DEVLOG_INSPECT_ON || !dump_settings_belong_to_tool())
            notice("faults won't be inspected, because %s", inspector.why_off.text);
        if (mode >= MODE_FULL)
            gates_enable(mode == MODE_FULL);
        context_await_explanations();
        inspector.mode = mode;
    }
    pthread_mutex_unlock(&deciding);
}

void inspector_yield(void) {
    if (atomic_exchange(&inspector.mode, MODE_USERS_DUMPS) < MODE_FULL)
        return;
    dump_settings_restore();
    gates_disable();
}

static void read_users_dump(struct context *context) {
    char path[PATH_MAX];
    struct stat file;
    const int fd = dump_settings_find_users_file(path) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    struct dump dump = {.bytes = MAP_FAILED};
    if (fd >= 0 && fstat(fd, &file) == 0) {
        dump.size = dump.mapped = (size_t)file.st_size;
        dump.bytes = mmap(NULL, dump.size, PROT_READ, MAP_PRIVATE, fd, 0);
    }
    if (fd >= 0)
        close(fd);
    if (dump.bytes != MAP_FAILED) {
        explain_dump(&dump, NULL, false, true);
        dump_free(&dump);
    }
    STATE_STORE(context_state(context)->overran, true);
    explain_absence(context, "the program has core dump settings of its own; pass its dump to `devlog report`");
}

static void wait_until_idle(void) {
    const int64_t deadline_ns = clock_steady_ns() + INSPECTION_TIMEOUT_NS;
    while (inspector.busy && !is_inspector_thread && clock_steady_ns() < deadline_ns)
        clock_sleep_ns(NS_PER_MS);
}

void inspector_wait(void) {
    wait_until_idle();
    pthread_mutex_lock(&inspector.explaining);
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (context->explained || !context->dead || STATE_LOAD(context_state(context)->error) == 0)
            continue;
        if (inspector.mode == MODE_USERS_DUMPS)
            read_users_dump(context);
        else if (inspector.mode >= MODE_FULL)
            explain_absence(context, gate_reason_given_up() != NULL ? gate_reason_given_up()
                                                                    : "the driver wrote no core dump for this error");
        else if (inspector.why_off.text[0] != '\0')
            explain_absence(context, inspector.why_off.text);
        context->explained = true;
    }
    pthread_mutex_unlock(&inspector.explaining);
}

void inspector_before_context_ends(void) {
    inspector_wait();
    let_driver_tidy_up();
    ++inspector.ending;
}

void inspector_after_context_ends(void) {
    --inspector.ending;
    inspector_wait();
}

void inspector_wait_for_late_fault(void) {
    char path[PATH_MAX];
    const bool has_users_dump = inspector.mode == MODE_USERS_DUMPS && dump_settings_find_users_file(path);
    const int64_t deadline_ns = clock_steady_ns() + ERROR_TIMEOUT_NS / 2;
    for (struct context *context = context_first()->next; context != NULL; context = context->next) {
        if (gates_are_enabled() && context_present(context) && !gate_confirm_health(context->handle))
            wait_until_idle();
        while (has_users_dump && !context->dead && clock_steady_ns() < deadline_ns) {
            context_check_error(context);
            clock_sleep_ns(10 * NS_PER_MS);
        }
    }
    inspector_wait();
    let_driver_tidy_up();
}

CUresult inspector_correct_result(CUresult result) {
    if (inspector.mode == MODE_UNDECIDED)
        return result;
    wait_until_idle();
    if (result == CUDA_SUCCESS)
        result = gate_error_of(driver_context_of(CU_STREAM_LEGACY));
    inspector_wait();
    if (result == CUDA_SUCCESS || inspector.true_error == CUDA_SUCCESS)
        return result;
    /* A context that was made after that fault has an error of its own, for which the driver wrote no dump. */
    const struct context *context = context_current();
    return context != NULL && context->id > inspector.newest_id ? result : inspector.true_error;
}

void inspector_after_fork(void) {
    inspector.busy = false;
    inspector.ending = 0;
    inspector.idle_during_dump = 0;
    inspector.mode = inspector.mode == MODE_UNDECIDED ? MODE_UNDECIDED : MODE_OFF;
    pthread_mutex_init(&inspector.explaining, NULL);
}
