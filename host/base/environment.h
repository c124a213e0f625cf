/* How `devlog run` speaks to the library that it preloads. */
#ifndef DEVLOG_BASE_ENVIRONMENT_H
#define DEVLOG_BASE_ENVIRONMENT_H

/* Within the library folder. It has the library's soname, so beside it ldconfig could take one for the other. */
#define PRELOAD_FOLDER "devlog"
#define PRELOAD_FILE_NAME "libdevlog-preload.so"
#define RUN_VARIABLE "DEVLOG_RUN"            /* Becomes identity.run. */
#define RUN_FOLDER_VARIABLE "DEVLOG_RUN_DIR" /* The real path of the ring folder that it reads. */
#define JOB_VARIABLE "DEVLOG_JOB"            /* Becomes identity.job. */

#endif
