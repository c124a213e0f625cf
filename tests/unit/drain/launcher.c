/* A CUDA program on the fake driver. Its arguments are steps, such as `launch=1000 pause`. */
#include "../journal/program.h"

#include "preload/entry_points.h"

#include <devlog/devlog.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct fake_kernel step = {.symbol = "step", .parameter_bytes = {8}};
static struct fake_kernel stuck = {.symbol = "stuck", .holds = true, .parameter_bytes = {8}};
static struct fake_kernel in_graph = {.symbol = "in_graph", .holds = true};
static struct fake_kernel with_statements = {.symbol = "with_statements", .has_statements = true};

/* A kernel's argument is the number of its launch. */
static uint64_t launches;

static void launch_numbered(struct fake_kernel *kernel, CUstream stream) {
    ++launches;
    const CUlaunchConfig config = {1, 1, 1, 32, 1, 1, 0, stream, NULL, 0};
    if (wrap_extended(&config, (CUfunction)kernel, (void *[]){&launches}, NULL) != CUDA_SUCCESS)
        _exit(97);
}

static void launch_many(uint64_t count) {
    static CUstream stream;
    stream = stream != NULL ? stream : fake_new_stream();
    while (count-- > 0)
        launch_numbered(&step, stream);
}

/* Replays one graph. Its second node ends unless `holds`. */
static void replay(uint64_t holds) {
    static CUgraphExec executable;
    if (executable == NULL) {
        CUgraph graph = fake_new_graph();
        add_kernel(graph, &in_graph, add_kernel(graph, &step, NULL));
        executable = instantiate(graph);
    }
    in_graph.holds = holds != 0;
    ++launches;
    launch_graph(executable, NULL);
}

/* Tells the test that the steps so far are done, and waits for its word. */
static void pause_here(void) {
    puts("paused");
    (void)fflush(stdout);
    if (getchar() == EOF)
        _exit(99);
}

static void take(const char *word) {
    const char *equals = strchr(word, '=');
    const uint64_t number = equals != NULL ? strtoull(equals + 1, NULL, 10) : 0;
    if (strncmp(word, "launch=", strlen("launch=")) == 0)
        launch_many(number);
    else if (strncmp(word, "replay=", strlen("replay=")) == 0)
        replay(number);
    else if (strcmp(word, "skip_work") == 0)
        fake_skip_launches(); /* Otherwise the fake driver keeps every launch in memory. */
    else if (strcmp(word, "hold") == 0)
        launch_numbered(&stuck, fake_new_stream());
    else if (strcmp(word, "finish") == 0)
        fake_finish(&stuck);
    else if (strcmp(word, "statements") == 0)
        launch_numbered(&with_statements, NULL);
    else if (strcmp(word, "fail") == 0)
        fake_fail(CUDA_ERROR_ILLEGAL_ADDRESS);
    else if (strcmp(word, "note") == 0)
        devlog_note("a note");
    else if (strcmp(word, "flush") == 0)
        devlog_flush();
    else if (strcmp(word, "pause") == 0)
        pause_here();
    else
        _exit(98);
}

int main(int word_count, char **words) {
    for (int i = 1; i < word_count; ++i)
        take(words[i]);
    return 0;
}
