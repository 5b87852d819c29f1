"""KAI Scheduler's queues, shares and reclaim, on inputs whose answers come from its source."""

import json
import unittest

from scheduling import SystemTest, messages

TABLES = "--cluster nodes.csv --workload jobs.csv --queues queues.csv"
A100S = "node,model,gpus\nn,A100-80GB,4"


def pod(name, gpus=1, labels=None, **spec):
    container = {"name": "c", "resources": {"limits": {"nvidia.com/gpu": gpus}}}
    return json.dumps({"apiVersion": "v1", "kind": "Pod",
                       "metadata": {"name": name, "labels": labels or {}},
                       "spec": {"containers": [container], **spec}})


def holding(run):
    """The node of each job that runs at the end."""
    return {job: rows[-1]["node"] for job, rows in run.placements.items() if not rows[-1]["end_s"]}


def queues_used(run):
    return set(run.summary["by_queue"])


class Kai(SystemTest):
    system = "kai"

    def case(self, name, arguments=TABLES):
        self.use_case(f"kubernetes/{name}")
        return self.results("--system", "kai", *arguments.split())

    def with_queues(self, cluster, jobs, queues, *options):
        return self.simulate(cluster, jobs, "--queues", self.write("queues.csv", queues), *options)

    def assert_evictions(self, run, preemptions, moves):
        evictions = run.summary.get("evictions", {})
        self.assertEqual((evictions.get("preemptions", 0), evictions.get("moves", 0)),
                         (preemptions, moves))


class Reclaim(Kai):
    def test_a_victim_that_can_move_is_not_counted_as_reclaimed(self):
        run = self.case("kai-consolidating-reclaim")
        self.assertEqual(holding(run), {"train": "n1", "tune": "n1", "serve": "n2"})
        self.assert_evictions(run, 0, 1)

    def test_a_queue_within_its_quota_loses_no_job_that_cannot_move(self):
        run = self.with_queues(
            "node,model,gpus,labels\nn1,L40S,3,\nn2,L40S,2,disk=ssd",
            """job,arrival,gpus,queue,priority,in_place,node,selector
               train,0,2,lab,50,yes,n1,
               tune,0,1,lab,50,yes,n2,disk=ssd
               serve,10,2,prod,100,,,""",
            "queue,quota\nlab,3\nprod,2\n")
        self.assertEqual(holding(run), {"train": "n1", "tune": "n2"})
        self.assert_evictions(run, 0, 0)

    def test_a_job_with_no_gpu_reclaims(self):
        run = self.case("kai-cpu-only-reclaim")
        self.assertEqual(list(holding(run)), ["cpu"])
        self.assert_evictions(run, 1, 0)

    def test_it_takes_nothing_from_a_queue_within_its_quota(self):
        self.use_case("kubernetes/kai-cpu-only-reclaim")
        self.write("queues.csv", "queue,quota\nq0,1\nq1,1\n")
        self.assertEqual(list(holding(self.results("--system", "kai", *TABLES.split()))), ["hog"])


class Shares(Kai):
    def test_the_total_is_counted_in_g(self):
        run = self.case("kai-mig-fair-share")
        self.assertEqual(sorted(holding(run)), "a1 a2 a3 a4 b1 b2 b3".split())

    def test_the_total_is_what_the_devices_advertise(self):
        """Queue `a` fills the card with `count` jobs, and two equal queues then have half each."""
        for sharing, request, value, count in [("mig:2x3g.40gb", "profile", "3g.40gb", 2),
                                               ("mig:4x1g.20gb", "profile", "1g.20gb", 4),
                                               ("mig:2x3g.40gb/2", "profile", "3g.40gb", 4),
                                               ("time-slicing:4", "gpu_mode", "shared", 4)]:
            with self.subTest(sharing):
                jobs = [f"{queue}{i},{arrival},1,{value},{queue}"
                        for queue, arrival in [("a", 0), ("b", 10)] for i in range(count)]
                run = self.with_queues(f"node,model,sharing\nn,A100-80GB,{sharing}",
                                       "\n".join([f"job,arrival,gpus,{request},queue", *jobs]),
                                       "queue,quota\na,0\nb,0\n")
                self.assertEqual(sorted(job[0] for job in holding(run)),
                                 sorted("ab" * (count // 2)))

    def test_under_the_strategy_single_an_instance_is_one_gpu(self):
        labels = {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB-MIG-3g.40gb",
                  "nvidia.com/gpu.count": "2", "nvidia.com/mig.strategy": "single"}
        self.write("nodes.json", json.dumps(
            {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n", "labels": labels},
             "status": {"allocatable": {"cpu": 64, "memory": "512Gi", "nvidia.com/gpu": 2}}}))
        running = [pod(f"a{i}", labels={"kai.scheduler/queue": "a"}, nodeName="n") for i in (1, 2)]
        waiting = [pod(f"b{i}", labels={"kai.scheduler/queue": "b"}) for i in (1, 2)]
        run = self.with_queues(None, None, "queue,quota\na,0\nb,0\n", "--cluster", "nodes.json",
                               "--running", self.write("running.yaml", "\n---\n".join(running)),
                               "--workload", self.write("jobs.yaml", "\n---\n".join(waiting)),
                               "--mode", "replay")
        self.assertEqual(sorted(holding(run)), ["a1", "b1"])

    def test_a_manifest_with_no_weight_has_none(self):
        run = self.case("kai-weight-absent", TABLES.replace("queues.csv", "queues.yaml"))
        self.assertEqual(sorted(holding(run)), ["a1", "a2", "a3", "a4"])
        self.assertIn("overQuotaWeight", messages(run.summary, "Assumption"))


class Pods(Kai):
    def test_the_queue_comes_from_the_owner_the_pod_the_project_or_the_default(self):
        run = self.case("kai-queue-label",
                        "--cluster nodes.csv --workload jobs.yaml --queues queues.yaml")
        self.assertEqual(queues_used(run), {"of-owner", "default-queue", "team-a"})
        self.assertEqual(len(holding(run)), 3)

    def test_a_project_is_joined_with_its_node_pool_and_only_for_kais_pods(self):
        labels = {"project": "p", "kai.scheduler/node-pool": "east"}
        pods = [pod("kai", labels=labels, schedulerName="kai-scheduler"),
                pod("plain", labels=labels)]
        self.write("pods.yaml", "\n---\n".join(pods))
        run = self.simulate(A100S, None, "--workload", "pods.yaml")
        self.assertEqual(queues_used(run), {"p-east", "default"})

    def test_another_schedulers_pod_is_never_evicted(self):
        run = self.case("kai-other-scheduler",
                        "--cluster nodes.yaml --running running.yaml --workload jobs.csv")
        self.assertEqual(list(holding(run)), ["foreign"])
        self.assertIn("another scheduler", messages(run.summary, "Assumption"))

    def test_kais_own_pod_is(self):
        running = pod("own", 2, {"kai.scheduler/queue": "q"}, nodeName="n",
                      schedulerName="kai-scheduler")
        run = self.simulate(A100S, "job,arrival,gpus,priority,queue\nnew,10,4,75,q",
                            "--running", self.write("running.yaml", running))
        self.assertEqual(list(holding(run)), ["new"])

    def test_what_another_schedulers_pod_holds_is_not_shared_out(self):
        running = pod("foreign", 2, {"kai.scheduler/queue": "b"}, nodeName="n",
                      schedulerName="default-scheduler")
        jobs = "job,arrival,gpus,queue\na1,0,1,a\na2,0,1,a\nb1,9,1,b\nb2,9,1,b"
        run = self.with_queues(A100S, jobs, "queue,quota\na,0\nb,0\n",
                               "--running", self.write("running.yaml", running))
        self.assertEqual(sorted(holding(run)), ["a1", "b1", "foreign"])


if __name__ == "__main__":
    unittest.main()
