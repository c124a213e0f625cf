/* Lets a test act as a CUDA program does, and then read the journal. */
#include "program.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "journal/kernels.h"
#include "journal/launches.h"
#include "preload/entry_points.h"
#include "report/report.h"
#include "session/watcher.h"

#include <devlog/devlog.h>

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

struct fake_kernel quick, holding, other_holding, logging, holding_and_logging;

static char folder[] = "/tmp/devlog-journal-XXXXXX";
static struct ring *view;
static struct buffer text;

int program_set_up(void **state) {
    (void)state;
    return mkdtemp(folder) == NULL || setenv("DEVLOG_DIR", folder, 1) != 0 || setenv("DEVLOG_RING_SIZE", "64K", 1) != 0;
}

static int remove_item(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void reset_device(void) {
    /* This is the entry point of CUDA 7, which some runtimes still ask for. */
    ((CUresult(*)(CUdevice))program_find("cuDevicePrimaryCtxReset", 7000))(0);
}

int program_tear_down(void **state) {
    (void)state;
    reset_device();
    devlog_stop();
    ring_close(view);
    buffer_free(&text);
    return nftw(folder, remove_item, 8, FTW_DEPTH | FTW_PHYS);
}

static void name_kernel(struct fake_kernel *kernel, const char *symbol, bool has_statements, bool holds) {
    memset(kernel, 0, sizeof *kernel);
    kernel->symbol = symbol;
    kernel->has_statements = has_statements;
    kernel->holds = holds;
}

int program_reset(void **state) {
    (void)state;
    reset_device();
    name_kernel(&quick, "quick", false, false);
    name_kernel(&holding, "holding", false, true);
    name_kernel(&other_holding, "other", false, true);
    name_kernel(&logging, "logging", true, false);
    name_kernel(&holding_and_logging, "both", true, true);
    return 0;
}

any_entry *program_find(const char *name, int version) {
    union {
        void *object;
        any_entry *function;
    } found;
    assert_int_equal(wrap_address_2(name, &found.object, version, 0, NULL), CUDA_SUCCESS);
    return found.function;
}

CUresult launch_shaped(struct fake_kernel *kernel, CUstream stream, unsigned threads, bool dependent) {
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    return wrap_extended(&(CUlaunchConfig){1, 1, 1, threads, 1, 1, 0, stream, &attribute, dependent},
                         (CUfunction)kernel, NULL, NULL);
}

void launch(struct fake_kernel *kernel, CUstream stream) {
    assert_int_equal(launch_shaped(kernel, stream, 1, false), CUDA_SUCCESS);
}

void synchronize(void) {
    assert_int_equal(CALL("cuCtxSynchronize", (void))(), CUDA_SUCCESS);
}

CUgraphNode add_kernel(CUgraph graph, struct fake_kernel *kernel, CUgraphNode after) {
    return fake_add_node(graph, CU_GRAPH_NODE_TYPE_KERNEL, kernel, after != NULL, &after);
}

CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec executable;
    const uint64_t before = fake_topology(graph);
    assert_int_equal(wrap_instantiate_flags(&executable, graph, 0), CUDA_SUCCESS);
    assert_int_equal(fake_topology(graph), before);
    return executable;
}

CUresult update(CUgraphExec executable, CUgraph graph) {
    return wrap_update_2(executable, graph, NULL);
}

void launch_graph(CUgraphExec executable, CUstream stream) {
    assert_int_equal(wrap_graph_launch(executable, stream), CUDA_SUCCESS);
}

void destroy(CUgraphExec executable) {
    static CUresult (*entry)(CUgraphExec);
    entry = entry != NULL ? entry : CALL("cuGraphExecDestroy", (CUgraphExec));
    assert_int_equal(entry(executable), CUDA_SUCCESS);
}

uint64_t reserve(void) {
    void *start = mmap(NULL, 64 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(start, MAP_FAILED);
    return (uintptr_t)start + 16 * MIB;
}

void allocate_at(uint64_t address, size_t bytes, CUstream stream) {
    static CUresult (*entry)(CUdeviceptr *, size_t, CUstream);
    entry = entry != NULL ? entry : CALL("cuMemAllocAsync", (CUdeviceptr *, size_t, CUstream));
    fake_place_next(address);
    assert_int_equal(entry(&(CUdeviceptr){0}, bytes, stream), CUDA_SUCCESS);
}

void free_at(uint64_t address, CUstream stream) {
    static CUresult (*entry)(CUdeviceptr, CUstream);
    entry = entry != NULL ? entry : CALL("cuMemFreeAsync", (CUdeviceptr, CUstream));
    assert_int_equal(entry(address, stream), CUDA_SUCCESS);
}

struct ring *program_ring(void) {
    ring_close(view);
    assert_non_null(context_current());
    return view = store_view(&context_current()->store);
}

const char *suspects(void) {
    static struct launch running[2048];
    /* A poll gives way to one that the watcher is making, so it takes a whole one of this thread's own to be sure. */
    watcher_pause();
    launches_poll(context_current());
    watcher_resume();
    const size_t count = journal_running(program_ring(), running, 2048);
    text.size = 0;
    for (size_t i = 0; i < count && i < 2048; ++i) {
        buffer_printf(&text, "%s%" PRIu64, i > 0 ? ", " : "", running[i].number);
        if (running[i].node != 0)
            buffer_printf(&text, ".%u", running[i].node);
        buffer_printf(&text, " %s", running[i].name);
    }
    return buffer_text(&text);
}

const char *program_report(bool as_json) {
    struct process process;
    process_init(&process, folder);
    process.alive = true;
    process_add(&process, store_view(&context_first()->store));
    process_add(&process, store_view(&context_current()->store));
    struct report *report = report_open();
    report_read(report, &process);
    text.size = 0;
    (as_json ? report_add_json : report_add_text)(&text, report, clock_wall_ns());
    report_close(report);
    process_close(&process);
    return buffer_text(&text);
}

void assert_has(const char *whole, const char *format, ...) {
    char part[512];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(part, sizeof part, format, values);
    va_end(values);
    if (strstr(whole, part) == NULL)
        fail_msg("\"%s\" is not in:\n%s", part, whole);
}

struct entry record_of(const struct fake_kernel *kernel, unsigned run) {
    assert_true(run < kernel->started);
    const uint64_t tag = kernel->runs[run % FAKE_MOST_RUNS].tag;
    struct entry entry = {.grid_id = kernel->runs[run % FAKE_MOST_RUNS].grid_id};
    journal_resolve_tag(program_ring(), (uint32_t)tag, (uint32_t)(tag >> 32), &entry);
    return entry;
}
