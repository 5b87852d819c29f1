"""The known totals of the public traces and of real Slurm and nvidia-smi dumps."""

import csv

from harness import SHARED
from reading import ReadingTest

TRACES = SHARED / "traces"
SAMPLES = SHARED / "samples"
SACCT_FIELDS = ("--columns", "JobID,JobIDRaw,User,Account,State,Start,End,AveCPU,AveDiskRead,AveDiskWrite,"
                "AveRSS,AveVMSize,ElapsedRaw,ExitCode,Layout,MaxRSS,MaxVMSize,MinCPU,ReqCPUS,ReqMem,"
                "ReqNodes,Reservation,Submit,Suspended,SystemCPU,TimelimitRaw,UserCPU,NodeList,"
                "Partition,AllocTRES,Priority,JobName")


class Readings(ReadingTest):
    def check(self, kind, path, *options, **expected):
        """Figures are compared to the decimals that are given."""
        rows = self.inspect(kind, path.read_bytes(), *options)
        found = self.found[kind] | self.found[kind].get("by_request", {})
        print(f"  {path.name}:", ", ".join(f"{key} {found[key]:.10g}" for key in expected))
        for key, value in expected.items():
            self.assertAlmostEqual(found[key], value, places=len(str(value).partition(".")[2]), msg=key)
        return rows

    def test_openb(self):
        self.check("cluster", TRACES / "openb-2023/openb_node_list_gpu_node.csv", nodes=1213, gpus=6212)
        self.check("workload", TRACES / "openb-2023/openb_pod_list_default.csv", jobs=8152,
                   gpus_requested=6086.8, peak_gpus=65.6, no_gpu=1088, fraction=3078)

    def test_every_openb_list_agrees_with_a_plain_sum(self):
        paths = sorted(TRACES.glob("openb-2023/openb_pod_list_*.csv"))
        self.assertEqual(len(paths), 17)
        for path in paths:
            pods = list(csv.DictReader(path.read_text().splitlines()))
            found = self.json("inspect", "--workload", path)["workload"]
            milli = sum(int(pod["num_gpu"]) * int(pod["gpu_milli"]) for pod in pods)
            self.assertEqual((found["jobs"], round(found["gpus_requested"] * 1000)), (len(pods), milli))

    def test_itp(self):
        found = {path.stem: self.json("inspect", "--workload", path)["workload"]
                 for path in TRACES.glob("microsoft-itp-2021/cluster*.csv")}
        jobs = sum(each["jobs"] for each in found.values())
        hours = sum(each["gpu_hours"] for each in found.values())
        print(f"  ITP: {jobs} jobs, {hours:.2f} GPU-hours")
        self.assertEqual((jobs, round(hours, 2)), (69351, 1632719.74))
        self.assertEqual(max(each["largest_job_gpus"] for each in found.values()), 64)
        self.assertEqual(found["cluster09"]["largest_job_gpus"], 1)

    def test_philly_and_helios(self):
        rows = self.check("workload", TRACES / "philly-2017/philly.csv", jobs=82247, gpu_hours=978078.5)
        self.assertLessEqual({"12", "24"}, {row["gpus"] for row in rows})
        rows = self.check("workload", TRACES / "helios-venus-slice/helios_venus_2vc_sept.csv", jobs=1867)
        self.assertEqual({row["queue"] for row in rows}, {"vcvGl", "vcvlY"})
        self.assertLess(self.found["workload"]["last_arrival_s"], 26 * 86400)

    def test_alibaba(self):
        self.check("cluster", TRACES / "alibaba-pai-2020-sample/pai_machine_spec.csv", nodes=1897, gpus=6742)
        self.check("workload", TRACES / "alibaba-pai-2020-sample/task.csv", jobs=10000, fraction=5295,
                   no_gpu=351)
        self.check("workload", TRACES / "alibaba-dlrm-2025/disaggregated_DLRM_trace.csv", jobs=23871,
                   whole=7386, peak_gpus=3412)
        self.check("cluster", TRACES / "alibaba-spot-2026-nodes/node_info_df.csv", nodes=4278, gpus=10412)

    def test_sacct(self):
        self.check("workload", SAMPLES / "sacct-no-header.txt", *SACCT_FIELDS, jobs=122 - 35, whole=65)
        self.assertEqual(round(self.found["workload"]["gpu_hours"] * 3600), 3360033)
        self.assertEqual(self.found["workload"]["skipped"], {"job_step": 179, "never_started": 35})
        self.assert_cells(self.check("workload", SAMPLES / "sacct-all-fields.txt", jobs=2),
                          {"gpus": "8", "replicas": "128", "duration": "79396"},
                          {"gpus": "8", "replicas": "32", "duration": "87356"})

    def test_node_dumps(self):
        rows = self.check("cluster", SAMPLES / "sinfo-per-node.txt", nodes=16, gpus=37, closed_gpus=8)
        self.assertEqual({row["model"] for row in rows if "model" in row}, {"A100-80GB"})
        node = {"model": "rtx8000", "gpus": "8", "memory": "386619MiB"}
        self.assert_cells(self.check("cluster", SAMPLES / "scontrol-show-nodes.txt", nodes=2), node, node)
        self.assert_cells(self.check("cluster", SAMPLES / "nvidia-smi-h100-mig.csv", gpus=1),
                          {"model": "H100-80GB", "gpu_memory": "81559MiB", "sharing": "mig"})

    def test_round_trips(self):
        pools = TRACES / "philly-2017/philly_vc.csv"
        serving = self.write("serving.csv", "count,model,gpus,cpu,res:rdma,res:disk\n900,A10,4,2000,400,40000\n")
        for cluster, workload, *options in [
                (TRACES / "openb-2023/openb_node_list_all_node.csv", TRACES / "openb-2023/openb_pod_list_gpuspec33.csv"),
                (TRACES / "alibaba-pai-2020-sample/pai_machine_spec.csv", TRACES / "alibaba-pai-2020-sample/task.csv"),
                (TRACES / "alibaba-spot-2026-nodes/node_info_df.csv", TRACES / "microsoft-itp-2021/cluster01.csv"),
                (serving, TRACES / "alibaba-dlrm-2025/disaggregated_DLRM_trace.csv"),
                (pools, TRACES / "philly-2017/philly.csv"),
                (pools, TRACES / "helios-venus-slice/helios_venus_2vc_sept.csv"),
                (pools, SAMPLES / "sacct-all-fields.txt"),
                (SAMPLES / "sinfo-per-node.txt", SAMPLES / "sacct-no-header.txt", *SACCT_FIELDS),
                (SAMPLES / "scontrol-show-nodes.txt", TRACES / "microsoft-itp-2021/cluster10.csv"),
                (SAMPLES / "nvidia-smi-h100-mig.csv", TRACES / "microsoft-itp-2021/cluster10.csv")]:
            with self.subTest(workload.name):
                self.assert_round_trip(cluster, workload, *options)
