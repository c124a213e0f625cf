/* Names one `devlog run`, and the job that it is a part of. */
#include "cli/job.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/hash.h"
#include "process/proc_stat.h"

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

/* A torchrun that is given no id has the id "none". Its folder for errors, which is new each time, then tells one job
 * from another. A rank's file in it is FOLDER/RANK/error.json. */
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

/* Whether a process was started with a PMI rank. */
static bool has_pmi_rank(pid_t pid) {
    char path[48];
    (void)snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return false;
    char *line = NULL;
    bool found = false;
    for (size_t room = 0; !found && getdelim(&line, &room, '\0', file) > 0;)
        found = strstr(line, "PMI_RANK=") == line || strstr(line, "PMI_ID=") == line;
    free(line);
    (void)fclose(file);
    return found;
}

/* The launcher of MPICH and Intel MPI, Hydra, gives its ranks no name for their job. But one proxy starts all the ranks
 * of a machine, so the proxy names the job. It is the nearest ancestor that has no rank itself. */
static uint64_t hash_hydra(void) {
    pid_t proxy = getppid();
    struct proc_stat stat = {0};
    while (proc_stat_read(proxy, &stat) && has_pmi_rank(proxy))
        proxy = stat.parent;
    const uint64_t which[] = {(uint64_t)proxy, stat.start_ticks};
    return hash_text(hash_variables((const char *const[]){"PMI_JOBID", "PMI_KVSNAME", "PMI_PORT", NULL}),
                     (const char *)which, sizeof which);
}

/* srun can set PMI's variables too, along with PMI_JOBID. Its step is then the better name. */
static bool in_hydra_job(void) {
    return (is_set("PMI_RANK") || is_set("PMI_ID")) && strcmp(variable("PMI_SIZE"), "1") != 0 &&
           !(in_slurm_step() && is_set("PMI_JOBID"));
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
    else if (in_hydra_job())
        (void)snprintf(job.name, sizeof job.name, "pmi-%016" PRIx64, hash_hydra());
    else if (in_slurm_step())
        (void)snprintf(job.name, sizeof job.name, "slurm-%.32s.%.32s", variable("SLURM_JOB_ID"),
                       variable("SLURM_STEP_ID"));
    else
        (void)snprintf(job.name, sizeof job.name, "run-%s", job.run);
    return job;
}
