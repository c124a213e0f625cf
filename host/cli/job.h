/* Names one `devlog run`, and the job that it is a part of. */
#ifndef DEVLOG_CLI_JOB_H
#define DEVLOG_CLI_JOB_H

#include "ring/format.h"

struct job {
    char name[sizeof((struct ring_identity *)0)->job]; /* The same for all ranks that one launcher started. */
    char run[sizeof((struct ring_identity *)0)->run];  /* Unique. It starts with this process's pid. */
};

struct job job_identify(void);

#endif
