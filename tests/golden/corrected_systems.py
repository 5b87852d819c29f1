"""Figures of release 1.0.0 that were wrong about a real scheduler."""

# What depends on when and where each job ran. Which jobs start and finish, the refusals and
# the final state do not.
ORDER = (r"(jobs\.(waited|preempted)|jobs\.csv:(start_s|end_s|reason|cause)"
         r"|utilization\.(allocated|requested|cpu|memory|peak)|gpu_hours\."
         r"|fragmentation\.(mean|by_cause)|nofit\.(count|rate|by_cause|by_reason\.insufficient)"
         r"|wait_s\.|turnaround_s\.|queue_length\.|run_s\.total|energy\.(?!final)"
         r"|evictions\.(preemptions|moves)|sharing\.|by_(class|sharing|model)\."
         r"|by_(queue|size)\..*(?<!\.jobs)$"
         r"|(placements|series)\.csv:)")

CORRECTED = [
    (r"kamiwaza", r"(^|\.)crash_neighbours",
     "By Kamiwaza's manual the models on one discrete card share faults; 1.0.0 kept them apart"),
    (r"^run .*--system kai ", "^" + ORDER,
     "KAI weighs a queue by its first job even if that cannot start, takes victims from the "
     "queue that it would serve last, and does not count one that moves as reclaimed"),
    (r"^run .*--system kai --queues", r"^jobs\.csv:system_reason",
     "1.0.0 left out the code of a refusal by the queue, such as NonPreemptibleOverQuota"),
    (r"^compare .*--system kai,", r"variants\.0\.|difference|^runs\.csv:" + ORDER,
     "The same, where KAI is the baseline"),
]
