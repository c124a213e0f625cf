/* One wrapper for any of the driver's functions, whatever its parameters.
 *
 * Each entry point has a thunk, which puts its index in a register and jumps to that wrapper. The wrapper passes on as
 * many words as any function of the driver's takes, in registers and on the stack, and two floating-point registers. */
#ifndef DEVLOG_PRELOAD_FORWARD_H
#define DEVLOG_PRELOAD_FORWARD_H

#include "preload/entry_points.h"

#define FORWARD_THUNKS 1536 /* Driver 580 has about 900 functions, counting each variant. */
#define FORWARD_THUNK_BYTES 32
#define FORWARD_WORDS 18 /* cuTensorMapEncodeIm2colWide takes 15, and cuIpcOpenMemHandle takes 8 on the stack. */

/* What a thunk is made of, for the assembler. The landing pad is for programs that check indirect branches. */
#if defined(__x86_64__)
#define FORWARD_LANDING_PAD "endbr64\n"
#define FORWARD_JUMP "jmp "
#define FORWARD_PASS_INDEX(index) "mov $" index ", %r11d\nmovq %r11, %xmm2\n"
#elif defined(__aarch64__)
#define FORWARD_LANDING_PAD "hint 34\n"
#define FORWARD_JUMP "b "
#define FORWARD_PASS_INDEX(index) "mov x16, " index "\nfmov d2, x16\n"
#else
#error "devlog wraps the CUDA driver on x86-64 and AArch64 only"
#endif

#define FORWARD_TEXT(number) FORWARD_TEXT_OF(number)
#define FORWARD_TEXT_OF(number) #number

any_function *forward_thunk(size_t entry);

#endif
