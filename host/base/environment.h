/* The names that `devlog run` shares with the library that it preloads. */
#ifndef DEVLOG_BASE_ENVIRONMENT_H
#define DEVLOG_BASE_ENVIRONMENT_H

/* The preloaded library has a subfolder of its own. It has libdevlog's soname, so ldconfig would confuse the two. */
#define PRELOAD_FOLDER "devlog"
#define PRELOAD_FILE_NAME "libdevlog-preload.so"
#define RUN_VARIABLE "DEVLOG_RUN"            /* Its value becomes identity.run. */
#define RUN_FOLDER_VARIABLE "DEVLOG_RUN_DIR" /* The real path of the ring folder that the run reads. */
#define JOB_VARIABLE "DEVLOG_JOB"            /* Its value becomes identity.job. */

#endif
