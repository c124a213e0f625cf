/* What the fake driver's files share. */
#ifndef DEVLOG_TESTS_ANSWERS_H
#define DEVLOG_TESTS_ANSWERS_H

#include <cuda.h>

/* An error if FAKE_DRIVER_FAILS names this function. */
CUresult answer(const char *symbol);

#endif
