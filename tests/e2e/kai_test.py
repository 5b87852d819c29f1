"""KAI Scheduler's fractions, scores and sharing modes."""

import json
import random
import unittest

from scheduling import SystemTest, codes, messages

T4 = "node,model\nn,T4"


class Kai(SystemTest):
    system = "kai"


class Fractions(Kai):
    def test_memory_is_rounded_down_to_a_hundred(self):
        found = self.inspect("node,model\na,H100-80GB\nb,T4")["cluster"]["devices"]
        self.assertEqual([each["gpu_memory_mib"] for each in found], [81500, 15300])

    def test_two_of_7680_mib_do_not_share_a_t4_but_two_halves_do(self):
        self.assertEqual(self.room(T4, "gpu_memory=7680MiB"), 1)
        self.assertEqual(self.room(T4, "gpu_memory=7650MiB"), 2)
        self.assertEqual(self.room(T4, "gpu_fraction=0.5"), 2)

    def test_a_fraction_is_truncated_to_mib(self):
        # 0.33337 x 15300 is 5100.56, and three of 5100 fill the card.
        self.assertEqual(self.room(T4, "gpu_fraction=0.33337"), 3)
        self.system = "none"
        self.assertEqual(self.room(T4, "gpu_fraction=0.33337"), 2)

    def test_without_a_memory_label_only_fractions_fit(self):
        self.assertEqual(self.room("node,gpus\nn,1", "gpu_fraction=0.259"), 4)
        self.assertEqual(self.room("node,gpus\nn,1", "gpu_memory=50MiB"), 0)

    def test_one_memory_size_serves_a_node(self):
        found = self.inspect("node,model\nn,T4\nn,A10")
        self.assertEqual({each["gpu_memory_mib"] for each in found["cluster"]["devices"]}, {15300})
        self.assertIn("smallest", messages(found, "Assumption"))

    def test_compute_is_not_booked(self):
        cluster = "node,model,sharing\nn,T4,sliced"
        self.assertEqual(self.room(cluster, "gpu_fraction=0.25,gpu_compute=1"), 4)

    def test_fractions_on_several_devices_are_on_different_ones(self):
        self.assertEqual(self.room(T4, "gpus=2,gpu_fraction=0.1"), 0)
        self.assertEqual(self.room("node,model,gpus\nn,T4,2", "gpus=2,gpu_fraction=0.5"), 2)

    def test_the_first_fraction_takes_the_card_from_whole_requests(self):
        run = self.simulate(T4, "job,gpus\na,0.01\nb,1")
        self.assert_reasons(run, ["", "insufficient_capacity"])

    def test_a_mig_node_takes_only_mig_jobs(self):
        cluster = "node,model,sharing\nn,A100-80GB,mig:2x3g.40gb\nn,A100-80GB,fractional"
        for shape, count in [("profile=3g.40gb", 2), ("gpus=1", 0), ("gpu_fraction=0.1", 0)]:
            self.assertEqual(self.room(cluster, shape), count, shape)
        self.assert_reasons(self.simulate(cluster, "job,cpu\na,1"), [""])

    def test_quota_is_charged_in_hundredths(self):
        # 2000 MiB of an H100 is 0.03, so a limit of 0.08 admits two, not three.
        queues = self.write("queues.csv", "queue,quota,limit\nq,0.08,0.08\n")
        jobs = "job,gpu_memory,queue,duration\n" + "\n".join(f"{i},2000MiB,q,10" for i in "abc")
        run = self.simulate("node,model\nn,H100-80GB", jobs, "--queues", queues)
        self.assert_reasons(run, ["", "", "quota_exceeded"])

    def test_a_memory_request_counts_by_the_smallest_card_until_it_is_placed(self):
        # 8150 MiB is 0.54 of a T4's 15300, and 0.1 of an H100's 81500. The sixth would need 1.04.
        queues = self.write("queues.csv", "queue,quota,limit\nq,1,1\n")
        jobs = "job,gpu_memory,models,queue,duration\n" + "\n".join(
            f"{i},8150MiB,H100,q,10" for i in "abcdef")
        for queue in ("fair", "greedy", "easy"):
            run = self.simulate("node,model\nbig,H100-80GB\nsmall,T4", jobs, "--queues", queues,
                                "--queue", queue)
            self.assert_reasons(run, [""] * 5 + ["quota_exceeded"])
            self.assertEqual(run.jobs["f"]["start_s"], "10")

    def test_a_whole_gpu_preempts_a_memory_request(self):
        run = self.simulate("node,model\nn,T4", """job,arrival,duration,gpus,gpu_memory,priority
                                                  low,0,1000,1,2000MiB,50\nhigh,10,100,1,,75""")
        self.assertEqual([job["end_s"] for job in run.jobs.values()], ["1110", "110"])

    def test_spread_turns_consolidation_off(self):
        for options, expected in (((), True), (("--policy", "kai-spread"), False)):
            run = self.simulate("node,model\nn,T4", "job,duration,gpus\na,1,1", *options)
            self.assertEqual(run.summary["settings"]["rules"]["consolidation"], expected)

    def test_a_mig_slice_costs_its_g_number(self):
        queues = self.write("queues.csv", "queue,quota,limit\nq,5,5\n")
        run = self.simulate("node,model,sharing\nn,A100-80GB,mig:2x3g.40gb",
                            "job,profile,queue,duration\na,3g.40gb,q,10\nb,3g.40gb,q,10",
                            "--queues", queues)
        self.assert_reasons(run, ["", "quota_exceeded"])


class SharingModes(Kai):
    MODES = """job,gpu_memory,gpu_memory_limit,compute_mode
               a,4GiB,12GiB,time-slicing\nb,4GiB,12GiB,time-slicing\nc,4GiB,,sm-sharing"""
    CUDA = "node,model,accel_version\nn,T4,13.4"

    def test_nvfractions_places_by_request_and_keeps_compute_modes_apart(self):
        run = self.simulate(self.CUDA, self.MODES, gpu_sharing="NvFractions")
        self.assert_reasons(run, ["", "", "insufficient_capacity"])

    def test_nvfractions_needs_cuda_13_4(self):
        run = self.simulate("node,model,accel_version\nold,T4,13.2\nblank,T4,",
                            "job,gpus,min_accel_version\na,0.5,12\nb,1,", gpu_sharing="NvFractions")
        self.assert_reasons(run, ["accel_version_unmet", ""])
        self.assertIn("CUDA 13.4", messages(run.summary, "PartialDiscovery"))

    def test_other_modes_have_no_limits_or_compute_modes(self):
        for mode in ["NonMemoryEnforced", "HamiCore"]:
            run = self.simulate(T4, self.MODES, gpu_sharing=mode)
            self.assert_reasons(run, ["", "", ""])
            self.assertIn("ignored", messages(run.summary, "Assumption"))

    def test_with_no_mode_given_the_jobs_count_as_they_are(self):
        run = self.simulate(T4, self.MODES)
        self.assert_reasons(run, ["", "", "insufficient_capacity"])
        self.assertIn("only NvFractions", messages(run.summary, "Assumption"))

    def test_disabled_refuses_fractions(self):
        run = self.simulate(T4, "job,gpus\na,0.5\nb,1", gpu_sharing="Disabled")
        self.assert_reasons(run, ["sharing_not_configured", ""])
        self.assertIn("GpuSharingDisabled", codes(run.summary))


class Pods(Kai):
    def as_rows(self, *pods):
        """Each pod is its annotations and the rest of its spec."""
        items = [{"kind": "Pod", "metadata": {"name": f"p{i}", "annotations": annotations},
                  "spec": {"containers": [{"name": "c"}], **spec}}
                 for i, (annotations, spec) in enumerate(pods)]
        self.packsim("inspect", "--workload", self.write("pods.json", json.dumps({"items": items})),
                     "--out", "read")
        return self.rows("read/workload.csv")

    def test_priority_classes_and_what_is_preemptible(self):
        rows = self.as_rows(*[({"gpu-fraction": "0.5"}, {"priorityClassName": name})
                              for name in ["train", "build-preemptible", "build", "inference"]])
        self.assertEqual([row["priority"] or "50" for row in rows], ["50", "75", "100", "125"])
        queues = self.write("queues.csv", "queue,quota,limit\ndefault,0,2\n")
        run = self.simulate("node,model,gpus\nn,T4,4",
                            "job,gpus,priority,duration\na,1,99,1\nb,1,100,1\nc,3,50,1", "--queues", queues)
        self.assert_reasons(run, ["", "quota_exceeded", "quota_exceeded"])
        self.assertEqual(run.summary["refusals"], {"NonPreemptibleOverQuota": 1, "OverLimit": 1})

    def test_the_devices_that_the_scheduler_wrote_are_no_request(self):
        request = {"nvidia.com/container.c.gpu-memory.request": "2Gi"}
        plain, bound = self.as_rows((request, {}), (
            {**request, "nvidia.com/container.c.gpus.devices": "GPU-1,GPU-2"}, {}))
        self.assertEqual({**bound, "job": ""}, {**plain, "job": ""})

    def test_1000m_is_954_mib_and_both_spellings_of_the_compute_mode_count(self):
        request = {"nvidia.com/container.c.gpu-memory.request": "1000M"}
        rows = self.as_rows(*[({**request, key: "sm-sharing"}, {}) for key in [
            "nvidia.com/container.c.gpu-compute.mode", "kai.scheduler/gpu-compute-sharing-mode"]])
        for row in rows:
            self.assertIn("954", row.get("gpu_memory") or row["gpu_memory_mib"])
            self.assertEqual(row["compute_mode"], "sm-sharing")


def published_choice(nodes, hundredths, count, spread):
    """KAI's scores as published, min and max included. `nodes` maps a name to its GPUs' use."""
    def usable(gpus):
        return [i for i, used in enumerate(gpus) if used + hundredths <= 100]
    fitting = {name: gpus for name, gpus in nodes.items() if len(usable(gpus)) >= count}
    if not fitting:
        return None
    free = {name: gpus.count(0) for name, gpus in fitting.items()}
    low, high = min(free.values()), max(free.values())

    def score(name):
        if spread:
            return free[name] / len(nodes[name])
        packed = 0 if high == 0 else 9 if low == high else 9 * (1 - (free[name] - low) / (high - low))
        return packed + 1000 * any(nodes[name][i] for i in usable(nodes[name]))
    best = min(fitting, key=lambda name: (-score(name), name))
    order = sorted(usable(nodes[best]), key=lambda i: nodes[best][i] * (1 if spread else -1))
    return best, sorted(order[:count])


class Scores(Kai):
    def test_placements_equal_the_published_formulas(self):
        for seed in range(6):
            draw, spread = random.Random(seed), seed % 2
            nodes = {name: [0] * draw.choice([2, 4, 8]) for name in draw.sample("abcdefgh", 6)}
            shapes = [(draw.choice([10, 25, 40, 70, 100]), draw.choice([1, 1, 2])) for _ in range(60)]
            run = self.simulate(
                "node,model,gpus\n" + "\n".join(f"{n},T4,{len(g)}" for n, g in nodes.items()),
                "job,gpu_fraction,gpus\n" + "\n".join(f"j{i},{h / 100},{c}"
                                                      for i, (h, c) in enumerate(shapes)),
                placement="spread" if spread else "binpack")
            for i, (hundredths, count) in enumerate(shapes):
                rows = run.placements.get(f"j{i}")
                found = rows and (rows[0]["node"], sorted(int(row["gpu"]) for row in rows))
                self.assertEqual(found, published_choice(nodes, hundredths, count, spread), (seed, i))
                for gpu in found[1] if found else []:
                    nodes[found[0]][gpu] += hundredths

    def test_cpu_jobs_prefer_cpu_nodes_and_follow_their_own_strategy(self):
        cluster = "node,model,cpu\ngpu,T4,4\nlarge,,64\nsmall,,8"
        jobs = "job,cpu\na,2\nb,2"
        self.assert_places(self.simulate(cluster, jobs), "small/ small/")
        self.assert_places(self.simulate(cluster, jobs, cpu_placement="spread"), "large/ small/")
        self.assert_places(self.simulate(cluster, jobs, placement="spread"), "large/ small/")
        self.assert_places(self.simulate(cluster, jobs, placement="spread", cpu_placement="binpack"),
                           "small/ small/")

    def test_defaults(self):
        settings = self.simulate(T4, "job,gpus,duration\na,1,1").summary["settings"]
        self.assertEqual((settings["policy"], settings["queue"]), ("kai-binpack", "fair"))


if __name__ == "__main__":
    unittest.main()
