/* Notes what each module was built for, and journals a kernel that can't be loaded as a launch that was refused.
 *
 * The CUDA runtime loads a kernel at its first launch, and makes no launch if that fails. This runs on the program's
 * own thread, with no lock held. */
#ifndef DEVLOG_PRELOAD_MODULE_CALLS_H
#define DEVLOG_PRELOAD_MODULE_CALLS_H

#include "preload/roles.h"

/* Call this after a call of a role from ROLE_LOAD_IMAGE to ROLE_KERNEL_FUNCTION, whatever its result. */
void module_note_call(const struct forwarded *call, CUresult result);

#endif
