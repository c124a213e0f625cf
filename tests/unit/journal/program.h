/* Lets a test act as a CUDA program does, through the library's real wrappers, and then read the journal. */
#ifndef DEVLOG_TESTS_JOURNAL_PROGRAM_H
#define DEVLOG_TESTS_JOURNAL_PROGRAM_H

#include "context/context.h"
#include "fake_gpu.h"
#include "ring/journal.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* These end at once, and those that hold run until fake_finish. The two that log have statements. */
extern struct fake_kernel quick, holding, other_holding, logging, holding_and_logging;

/* Each test has a context of its own, and the group has a ring folder of its own. */
int program_set_up(void **state);
int program_tear_down(void **state);
int program_reset(void **state);
#define PROGRAM_TEST(name) cmocka_unit_test_setup(name, program_reset)
#define PROGRAM_RUN(tests) cmocka_run_group_tests(tests, program_set_up, program_tear_down)

/* Finds an entry point as the CUDA runtime does, and calls it as one with those parameters. */
typedef void any_entry(void);
any_entry *program_find(const char *name, int version);
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CALL(name, parameters) ((CUresult(*) parameters)program_find(name, 12040))

CUresult launch_shaped(struct fake_kernel *kernel, CUstream stream, unsigned threads, bool dependent);
void launch(struct fake_kernel *kernel, CUstream stream);
void synchronize(void);

CUgraphNode add_kernel(CUgraph graph, struct fake_kernel *kernel, CUgraphNode after);
CUgraphExec instantiate(CUgraph graph);
CUresult update(CUgraphExec executable, CUgraph graph);
void launch_graph(CUgraphExec executable, CUstream stream);
void destroy(CUgraphExec executable);

#define MIB (UINT64_C(1) << 20)

/* Addresses that are reserved as the driver reserves a GPU's. Each call gives new ones, with 48 MiB after them. */
uint64_t reserve(void);
void allocate_at(uint64_t address, size_t bytes, CUstream stream);
void free_at(uint64_t address, CUstream stream);

struct ring *program_ring(void);

/* The report on the current context. The text lasts until the next call of this or of `suspects`. */
const char *program_report(bool as_json);
void assert_has(const char *whole, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The launches that a report would suspect, once the watcher has had a look: "3 holding, 4.2 quick" for launch 3 and
 * node 2 of launch 4. The text lasts until the next call. */
const char *suspects(void);

/* What a record from one of a kernel's runs would say of its launch. */
struct entry record_of(const struct fake_kernel *kernel, unsigned run);

#endif
