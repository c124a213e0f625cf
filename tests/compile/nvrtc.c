/* Compiles standard input with NVRTC and the options given. The PTX goes to stdout, and the log to stderr. */
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

static void print(nvrtcProgram program, nvrtcResult (*measure)(nvrtcProgram, size_t *),
                  nvrtcResult (*get)(nvrtcProgram, char *), FILE *stream) {
    size_t size = 0;
    char *text = measure(program, &size) == NVRTC_SUCCESS ? calloc(size + 1, 1) : NULL;
    if (text == NULL || get(program, text) != NVRTC_SUCCESS)
        abort();
    fputs(text, stream);
    free(text);
}

int main(int argc, char **argv) {
    static char source[1 << 16];
    nvrtcProgram program = NULL;
    if (fread(source, 1, sizeof source, stdin) == sizeof source ||
        nvrtcCreateProgram(&program, source, "input.cu", 0, NULL, NULL) != NVRTC_SUCCESS)
        abort();
    const nvrtcResult status = nvrtcCompileProgram(program, argc - 1, (const char *const *)argv + 1);
    print(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog, stderr);
    if (status == NVRTC_SUCCESS)
        print(program, nvrtcGetPTXSize, nvrtcGetPTX, stdout);
    nvrtcDestroyProgram(&program);
    return status == NVRTC_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE;
}
