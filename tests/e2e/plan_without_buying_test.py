"""`packsim plan` without --add: sharing, fixed MIG layouts and repacks."""

from harness import ProgramTest

A100 = "node,count,model,gpus,sharing\ngpu,2,A100-80GB,2,exclusive\n"


class Sharing(ProgramTest):
    def words(self, cluster, jobs):
        return ["plan", "--cluster", self.write("nodes.csv", cluster),
                "--workload", self.write("jobs.csv", jobs)]

    def started(self, cluster):
        return self.json("run", "--cluster", cluster, "--workload", "jobs.csv")["jobs"]["started"]

    def test_each_pool_gets_its_own_strategy(self):
        cluster = A100 + "small,2,T4,1,exclusive\nspark,2,GB10,1,unified\n"
        jobs = "profile,gpu_memory,models\n" + "1g.10gb,,\n" * 28 + ",3Gi,T4\n" * 10
        words = self.words(cluster, jobs)
        plan = self.json(*words, "--out", "out", "--no-plots")
        self.assertEqual([pool["best"] for pool in plan["pools"]],
                         ["fixed MIG layouts", "fractional", "unified"])
        self.assertEqual((plan["feasible"], plan["add"], plan["cost_per_hour"]), (True, [], 0))
        self.assertEqual(self.started("out/cluster.csv"), 38)
        self.assertTrue(self.packsim(*words).stdout.startswith("Switch gpu (A100-80GB) to fixed"))

    def test_devices_get_different_layouts(self):
        # These fill four devices exactly: 7g, twice 3g+3g, and 7x1g.
        jobs = "profile\n7g.80gb\n" + "3g.40gb\n" * 4 + "1g.10gb\n" * 7
        plan = self.json(*self.words(A100, jobs), "--out", "out")
        self.assertEqual(plan["fixed_mig"]["never_started"], 0)
        self.assertEqual(self.started("out/cluster-mig.csv"), 12)
        self.assertIn("</svg>", self.read("out/sharing.svg"))
        self.assertEqual(self.read("out/mig-parted.yaml"), """\
version: v1
mig-configs:
  # For the nodes to label nvidia.com/mig.config=packsim-1:
  #   gpu-0
  packsim-1:
    - devices: [0]
      mig-enabled: true
      mig-devices:
        "7g.80gb": 1
    - devices: [1]
      mig-enabled: true
      mig-devices:
        "3g.40gb": 2
  # For the nodes to label nvidia.com/mig.config=packsim-2:
  #   gpu-1
  packsim-2:
    - devices: [0]
      mig-enabled: true
      mig-devices:
        "3g.40gb": 2
    - devices: [1]
      mig-enabled: true
      mig-devices:
        "1g.10gb": 7
""")

    def test_a_pool_with_too_many_splits_is_climbed(self):
        # 10 devices for the whole jobs, 20 for the halves and 10 for the sevenths: no slack.
        jobs = "profile\n" + "7g.80gb\n" * 10 + "3g.40gb\n" * 40 + "1g.10gb\n" * 70
        words = self.words("count,model,gpus\n5,A100-80GB,8\n", jobs)
        self.assertEqual(self.json(*words, "--max-trials", "300")["fixed_mig"]["never_started"], 0)

    def test_time_slicing_is_tried_only_on_request(self):
        words = self.words("model,sharing\nT4,exclusive\n",
                           "arrival,duration,gpu_memory\n" + "0,60,10Gi\n" * 4)
        plan = self.json(*words, "--target", "wait_s.max<=0", status=1)
        self.assertEqual(plan["targets"][0]["planned"], 180)
        plan = self.json(*words, "--target", "wait_s.max<=0", "--try-sharing", "time-slicing:4")
        self.assertEqual(plan["pools"][0]["best"], "time-slicing:4")

    def test_a_strategy_that_the_system_would_undo_is_not_offered(self):
        words = self.words("model,sharing\nT4,exclusive\n", "gpu_memory\n" + "3Gi\n" * 4)
        self.assertEqual(self.json(*words)["pools"][0]["best"], "fractional")
        self.assertEqual(self.json(*words, "--system", "aim")["pools"][0]["best"], "exclusive")

    def test_a_pool_is_changed_only_for_a_clear_gain(self):
        # Sharing lets the halves run together, so the last job starts that much sooner.
        for half_s, best in ((1, "exclusive"), (500, "fractional")):
            jobs = f"arrival,duration,gpus\n0,1000,1\n0,{half_s},.5\n0,{half_s},.5\n0,1,1\n"
            plan = self.json(*self.words("model,sharing\nT4,exclusive\n", jobs), "--try-sharing",
                             "fractional")
            self.assertEqual(plan["pools"][0]["best"], best)

    def test_nothing_changes_without_a_gain(self):
        done = self.packsim(*self.words(A100, "gpus\n" + "1\n" * 5))
        self.assertTrue(done.stdout.startswith("Keep today's sharing"))
        self.assertIn("never start", done.stdout)


class Repack(ProgramTest):
    def words(self, pods):
        return ["plan", "--cluster", self.write("nodes.csv", "node,count,gpus\nn,5,8\n"),
                "--running", self.write("pods.csv", "job,node,gpus,priority\n" + pods)]

    def test_the_emptiest_nodes_are_cleared_onto_the_fullest(self):
        words = self.words("a,n-0,3,\nb,n-0,3,\nc,n-1,2,\nd,n-2,3,\ne,n-3,2,\nf,n-3,3,\nlog,n-1,0,\n")
        repack = self.json(*words, "--out", "out")["repack"]
        self.assertEqual((repack["nodes_in_use"], repack["nodes_freed"], repack["gpus_freed"]),
                         (4, 2, 16))
        moves = [{"job": "c", "from": "n-1", "to": "n-0"}, {"job": "d", "from": "n-2", "to": "n-3"}]
        self.assertEqual((repack["moves"], self.rows("out/moves.csv")), (moves, moves))
        self.assertIn("</svg>", self.read("out/repack.svg"))
        self.assertTrue(self.packsim(*words).stdout.startswith("A repack frees 2 of the 4 nodes"))

    def test_a_pod_can_be_moved_off_a_node_whose_taint_now_bars_it(self):
        words = self.words("a,old,2,\nb,new,4,\n")
        self.write("nodes.csv", "node,gpus,taints\nold,8,retiring\nnew,8,\n")
        self.assertEqual(self.json(*words)["repack"]["moves"], [{"job": "a", "from": "old", "to": "new"}])

    def test_guaranteed_pods_stay_and_a_node_moves_whole_or_not_at_all(self):
        words = self.words("a,n-0,5,100\nb,n-1,2,\nc,n-1,2,\nlost,gone,1,\nbig,n-2,9,\n")
        text = " ".join(self.packsim(*words).stdout.split())
        for part in ("No repack", "not preemptible (1)", "does not hold (1)"):
            self.assertIn(part, text)
