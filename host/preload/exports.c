/* Exports each listed entry point under the driver's own symbol, for programs that link the driver. */
#include "preload/forward.h"

#define EXPORT(symbol, target)                                                                                         \
    __asm__(".pushsection .text\n.globl " symbol "\n.type " symbol ", %function\n" symbol                              \
            ":\n" FORWARD_LANDING_PAD FORWARD_JUMP target "\n.set .Lentry, .Lentry + 1\n.popsection");

/* The assembler counts the rows, since a thunk's place is that of its row. */
#define EXPORT_WRAPPED(name, symbol, base, version, per_thread, parameters) EXPORT(#symbol, "wrap_" #name)
#define EXPORT_FORWARDED(name, suffix, version, per_thread, role, stream, argument)                                    \
    EXPORT(name suffix, "forward_thunks + .Lentry * " FORWARD_TEXT(FORWARD_THUNK_BYTES))

__asm__(".set .Lentry, 0");
WRAPPED_ENTRY_POINTS(EXPORT_WRAPPED)
FORWARDED_ENTRY_POINTS(EXPORT_FORWARDED)
