"""HAMi's slots, budgets, and node and device policies."""

import unittest

from scheduling import SystemTest

T4 = "node,model\nn,T4"
TWO_NODES = "node,count,model,gpus\nn,2,T4,2"
SMALL = "job,gpu_fraction,gpu_compute\na,0.2,0.2\nb,0.2,0.2\nc,0.2,0.2"


class Hami(SystemTest):
    system = "hami"

    def test_ten_tenants_a_device(self):
        self.assertEqual(self.room(T4, "gpu_memory=100MiB"), 10)
        self.assertEqual(self.room(T4, "gpu_memory=100MiB", split_count=3), 3)
        self.assertEqual(self.room("node,model,sharing\nn,T4,unconfigured", "gpu_memory=4GiB"), 3)

    def test_sharing_overrides_the_strategy_and_keeps_the_slots(self):
        shape = "gpu_memory=100MiB,gpu_compute=0.5"
        self.assertEqual(self.room(T4, shape), 2)
        self.assertEqual(self.room(T4, shape, "--sharing", "fractional"), 10)

    def test_no_memory_key_means_the_whole_card(self):
        self.assertEqual(self.room(T4, "gpus=1"), 1)

    def test_memory_scaling(self):
        self.assertEqual(self.room(T4, "gpu_memory=7GiB", memory_scaling=1.5), 3)

    def test_all_the_cores_need_an_empty_device(self):
        run = self.simulate(T4, "job,gpu_memory,gpu_compute\na,1GiB,\nb,1GiB,1")
        self.assert_reasons(run, ["", "insufficient_capacity"])

    def test_no_cores_are_refused_where_all_are_booked(self):
        run = self.simulate(T4, "job,gpu_memory,gpu_compute\na,1GiB,0.5\nb,1GiB,\nc,1GiB,0.5\nd,1GiB,")
        self.assert_reasons(run, ["", "", "", "insufficient_capacity"])

    def test_nodes_are_packed_and_devices_spread(self):
        self.assert_places(self.simulate(TWO_NODES, SMALL), "n-0/0 n-0/1 n-0/0")
        self.assert_places(self.simulate(TWO_NODES, SMALL, gpu_policy="binpack"), "n-0/0 n-0/0 n-0/0")
        self.assert_places(self.simulate(TWO_NODES, SMALL, node_policy="spread"), "n-0/0 n-1/0 n-0/1")

    def test_a_jobs_own_policies_win(self):
        jobs = """job,gpu_fraction,node_policy,device_policy
                  a,0.2,,\nb,0.2,binpack,spread\nc,0.2,spread,"""
        run = self.simulate(TWO_NODES, jobs, node_policy="spread", gpu_policy="binpack")
        self.assert_places(run, "n-0/0 n-0/1 n-1/0")

    def test_hamis_own_example_of_device_scores(self):
        cluster = "node,gpus,gpu_memory\nn,2,8000MiB"
        jobs = "job,gpu_memory,gpu_compute,device_policy\na,2000MiB,0.1,\nb,6000MiB,0.7,\nc,1000MiB,0.2,"
        self.assert_places(self.simulate(cluster, jobs + "spread"), "n/0 n/1 n/0")
        self.assert_places(self.simulate(cluster, jobs + "binpack"), "n/0 n/1 n/1")

    def test_compute_counts_as_much_as_memory(self):
        jobs = "job,gpu_fraction,gpu_compute\na,0.1,0.7\nb,0.5,0.1\nc,0.1,0.1"
        self.assert_places(self.simulate("node,model,gpus\nn,T4,2", jobs), "n/0 n/1 n/1")

    def test_jobs_with_no_gpu_go_where_kubernetes_puts_them(self):
        run = self.simulate("node,count,cpu,memory\nn,2,8,8GiB", "job,cpu,memory\na,1,1GiB\nb,1,1GiB")
        self.assert_places(run, "n-0/ n-1/")

    def test_bad_options(self):
        for name, value in [("split-count", "0"), ("split-count", "x"), ("memory-scaling", "-1"),
                            ("node-policy", "tight")]:
            self.assertIn(name, self.error(T4, SMALL, **{name: value}))


if __name__ == "__main__":
    unittest.main()
