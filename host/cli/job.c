/* Names one `devlog run`, and the job that it is a part of. */
#include "cli/job.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/hash.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value != NULL ? value : "";
}

static bool is_set(const char *name) {
    return variable(name)[0] != '\0';
}

static uint64_t hash_variables(const char *const *names) {
    uint64_t hash = 0;
    for (; *names != NULL; names++)
        hash = hash_text(hash, variable(*names), strlen(variable(*names)));
    return hash;
}

/* Unless it is given an id, every torchrun has the id "none". Then its folder for errors tells it from the last: a
 * rank's file is FOLDER/RANK/error.json. */
static uint64_t hash_torchrun(void) {
    const uint64_t hash = hash_variables(
        (const char *const[]){"TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "MASTER_PORT", NULL});
    if (strcmp(variable("TORCHELASTIC_RUN_ID"), "none") != 0)
        return hash;
    const char *file = variable("TORCHELASTIC_ERROR_FILE");
    size_t bytes = strlen(file);
    for (int slashes = 0; bytes > 0 && slashes < 2;)
        slashes += file[--bytes] == '/';
    return hash_text(hash, file, bytes);
}

/* A step of one task may be a shell, whose commands have nothing to do with each other. */
static bool in_slurm_step(void) {
    return is_set("SLURM_JOB_ID") && is_set("SLURM_STEP_ID") && strcmp(variable("SLURM_STEP_NUM_TASKS"), "1") != 0;
}

struct job job_identify(void) {
    struct job job;
    (void)snprintf(job.run, sizeof job.run, "%d-%" PRIx64, getpid(), (uint64_t)clock_wall_ns());
    /* The innermost launcher comes first: srun may start mpirun's daemons, and either may start torchrun. */
    if (is_set(RUN_VARIABLE) && is_set(JOB_VARIABLE))
        (void)snprintf(job.name, sizeof job.name, "%s", variable(JOB_VARIABLE));
    else if (is_set("TORCHELASTIC_RUN_ID"))
        (void)snprintf(job.name, sizeof job.name, "torchrun-%016" PRIx64, hash_torchrun());
    else if (is_set("PMIX_NAMESPACE") || is_set("OMPI_MCA_ess_base_jobid"))
        (void)snprintf(job.name, sizeof job.name, "mpi-%016" PRIx64,
                       hash_variables((const char *const[]){"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid",
                                                            "OMPI_MCA_orte_precondition_transports", NULL}));
    else if (in_slurm_step())
        (void)snprintf(job.name, sizeof job.name, "slurm-%.32s.%.32s", variable("SLURM_JOB_ID"),
                       variable("SLURM_STEP_ID"));
    else
        (void)snprintf(job.name, sizeof job.name, "run-%s", job.run);
    return job;
}
