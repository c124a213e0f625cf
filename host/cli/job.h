/* Names one `devlog run`, and the job that it is a part of. */
#ifndef DEVLOG_CLI_JOB_H
#define DEVLOG_CLI_JOB_H

#include "ring/format.h"

struct job {
    char name[sizeof((struct ring_identity *)0)->job]; /* All the ranks that one launcher started on a machine share
                                                          this. */
    char run[sizeof((struct ring_identity *)0)->run];  /* This is unique, and starts with this process's pid. */
};

/* Names the calling `devlog run`, going by its launcher's environment variables. */
struct job job_identify(void);

#endif
