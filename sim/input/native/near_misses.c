#include "input/native/near_misses.h"

#define KUBECTL_ALONE "kubectl get -o json, and keep warnings and other lines out of the file"

static const struct {
    const char *marks[2]; /* both are in the file's head */
    const char *what, *command;
} misses[] = {
    {{"  STATUS  ", "  ROLES  "}, "kubectl's table", "kubectl get nodes -o json"},
    {{"  READY  ", "  RESTARTS  "}, "kubectl's table", "kubectl get pods -A -o json"},
    {{"| NVIDIA-SMI ", "Driver Version"}, "nvidia-smi's screen", SMI_EXPORT},
    {{"GPU 0: ", "(UUID: "}, "the output of nvidia-smi -L", SMI_EXPORT},
    {{"=NVSMI LOG=", "Driver Version"}, "the output of nvidia-smi -q", SMI_EXPORT},
    {{"JOBID", "NODELIST(REASON)"}, "the output of squeue", SACCT_EXPORT},
    {{"JOBID", "TRES_PER_NODE"}, "the output of squeue", SACCT_EXPORT},
    {{"\"jobs\":", "\"job_id\":"}, "a list of jobs in JSON, such as Slurm's", SACCT_EXPORT},
    {{"\"nodes\":", "\"gres\":"}, "Slurm's JSON", "scontrol show nodes"},
    {{"kind:", "metadata:"}, "Kubernetes YAML with stray text", KUBECTL_ALONE},
    {{"\"kind\":", "\"metadata\":"}, "Kubernetes JSON with stray text", KUBECTL_ALONE},
};

bool refuse_near_miss(const struct stream *stream, struct error *err)
{
    const char *head = stream_head(stream, NULL);
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        if (strstr(head, misses[i].marks[0]) && strstr(head, misses[i].marks[1]))
            return fail_at(err, (struct origin){stream_name(stream), 1}, NULL,
                           "this is %s, which packsim does not read; export with %s",
                           misses[i].what, misses[i].command);
    return true;
}
