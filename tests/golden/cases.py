"""Commands whose results release 1.0.0 gave: every policy, queue, system and command."""

POLICIES = ("best-fit best-index dot-product fgd first-fit gpu-clustering gpu-packing gpustack "
            "hami kai-binpack kai-spread kube-default least-waste mfi pwr-fgd random "
            "spread").split()
QUEUES = "none greedy fifo sjf easy fair".split()
SYSTEMS = "aim gpustack hami kai kamiwaza".split()
SCENARIOS = ("aim demo gpustack gpustack-views hami hardware-isolated kai kai-rounding kamiwaza "
             "kamiwaza-t4 kamiwaza-two-cards mig-starts software-shared unified-memory").split()

MIXED = "--cluster mixed.csv --workload shared-jobs.csv"
WHOLE = "--cluster whole.csv --workload whole-jobs.csv"
TIED = "--cluster whole.csv --workload tied-jobs.csv"
FEW = "--cluster whole.csv --workload few-jobs.csv"
OUT = "--out out --no-plots"


def runs():
    for policy in POLICIES:
        yield f"{MIXED} --policy {policy}"
        yield f"{MIXED} --policy {policy} --mode fill --load 1.3 --seed 3"
    for queue in QUEUES:
        for inputs in (MIXED, WHOLE, TIED):
            yield f"{inputs} --queue {queue}"
            yield f"{inputs} --queue {queue} --queues queues.csv --load 1.2 --checkpoint 2m"
        yield f"{MIXED} --queue {queue} --events events.csv --policy spread"
        yield f"{MIXED} --queue {queue} --slowdown --mig-setup 20s --warmup 10m"
        yield f"{WHOLE} --queue {queue} --mtbf 3h --mttr 10m --checkpoint 1m --running running.csv"
    yield f"{WHOLE} --queue fair --queues queues.csv --reclaim-min-runtime 5m " \
          "--preempt-min-runtime 2m"
    yield f"{WHOLE} --queue fair --queues queues.csv --no-consolidation --ties name"
    for sharing in ("exclusive", "sliced", "mig", "mig:2x3g.20gb/2", "time-slicing:3", "any"):
        yield f"{MIXED} --sharing {sharing}"
    for system in SYSTEMS:
        yield f"{MIXED} --system {system}"
        yield f"{WHOLE} --system {system} --queues queues.csv"
    yield from SCENARIOS


def commands():
    """Each case is a list of commands, run in turn in one folder. The last is the one recorded."""
    for options in runs():
        yield [f"run {options} {OUT}"]
    yield [f"compare {MIXED} --policy best-fit,fgd,random --queue greedy,easy --seeds 1..3 {OUT}"]
    yield [f"compare {MIXED} --policy best-fit,least-waste --mode fill --load 1.3 "
           f"--seeds 1..4 {OUT}"]
    yield [f"compare {MIXED} --sharing exclusive,fractional --load 0.7,1.1 "
           f"--metric jobs.finished {OUT}"]
    yield [f"compare {WHOLE} --system kai,hami,none --rank-by utilization.allocated {OUT}"]
    yield [f"plan budget {OUT}"]
    for queue in QUEUES:
        yield [f"plan {FEW} --add offers.csv --target wait_s.mean<=10s --growth 2 "
               f"--queue {queue} {OUT}"]
    yield [f"plan {MIXED} --try-sharing exclusive,fractional,mig {OUT}"]
    yield [f"plan --cluster whole.csv --running running.csv {OUT}"]
    yield [f"check {WHOLE} --baseline baseline.json --update",
           f"check {WHOLE} --baseline baseline.json --queue fifo --limit wait_s.p95<=+5%"]
    yield [f"run {WHOLE} --out before --no-plots",
           f"run {WHOLE} --policy spread --out after --no-plots", "check before after"]
    for queue in QUEUES:
        for job in ("j150", "j333"):
            yield [f"explain {WHOLE} --queue {queue} --queues queues.csv --job {job}"]
    yield [f"inspect {MIXED} --out out"]
    yield ["inspect --cluster whole.csv --running running.csv --shape gpus=4,cpu=8"]
    yield ["inspect gpustack-views"]
    yield ["generate demo --jobs 200 --seed 7 --out out"]
    yield ["generate --workload whole-jobs.csv --scale 2 --out out"]
