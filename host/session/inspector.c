/* Has the driver write a core dump when a kernel faults, and reads it. */
#include "session/inspector.h"

void inspector_after_driver_init(void) {}

CUresult inspector_correct_result(CUresult result) {
    return result;
}
