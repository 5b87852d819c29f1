"""Who submitted a job and with which options, from sacct and from packsim's own columns."""

import json

from reading import ReadingTest

DAY = "2025-03-01T"
ONE = "cpu=1,gres/gpu=1,node=1"
PLAIN = {
    "JobID": "1",
    "Submit": DAY + "10:00:00",
    "Eligible": DAY + "10:00:00",
    "Start": DAY + "11:00:00",
    "ElapsedRaw": "60",
    "TimelimitRaw": "5",
    "State": "COMPLETED",
    "Partition": "gpu",
    "Account": "bio",
    "User": "ann",
    "QOS": "normal",
    "ReqTRES": ONE,
    "AllocTRES": ONE,
    "SubmitLine": ""
}
PENDING = {"Start": "Unknown", "ElapsedRaw": "0", "State": "PENDING", "AllocTRES": ""}


def sacct(*changes):
    rows = [{**PLAIN, "JobID": str(number), **change} for number, change in enumerate(changes, 1)]
    return "\n".join(["|".join(PLAIN)] + ["|".join(row.values()) for row in rows]) + "\n"


def gpus(count, asked_nodes, given_nodes, **cells):
    return {
        "ReqTRES": f"cpu={asked_nodes},gres/gpu={count},node={asked_nodes}",
        "AllocTRES": f"cpu={given_nodes},gres/gpu={count},node={given_nodes}",
        **cells
    }


class Sacct(ReadingTest):

    def test_the_submitter(self):
        self.assert_cells(
            self.jobs(sacct({"Account": " bio "}, {
                **PENDING, "Partition": "gpu,long",
                "QOS": ""
            })), {
                "account": "bio",
                "user": "ann",
                "qos": "normal",
                "partition": "gpu",
                "queue": "gpu"
            }, {
                "qos": None,
                "partition": "gpu,long",
                "queue": "gpu"
            })

    def test_eligible_lies_between_submit_and_start(self):
        times = [DAY + "10:00:00", DAY + "10:20:00", DAY + "09:00:00", DAY + "12:00:00", "Unknown"]
        self.assert_cells(self.jobs(sacct(*({
            "Eligible": time
        } for time in times))), {"eligible": None}, {
            "eligible": DAY + "10:20:00Z",
            "recorded_wait": "3600"
        }, {"eligible": None}, {"eligible": DAY + "11:00:00Z"}, {"eligible": None})

    def test_a_known_throttle_stands_in_for_the_recorded_eligible_times(self):
        late = {"Eligible": DAY + "10:30:00"}
        self.assert_cells(
            self.jobs(
                sacct({"JobID": "7_0"}, {
                    "JobID": "7_1",
                    **late
                }, {
                    "JobID": "7_[2%1]",
                    **PENDING
                }, {
                    "JobID": "8_0",
                    **late
                }, {
                    "JobID": "9_0",
                    "SubmitLine": "sbatch -a 0-9%3 job.sh"
                })), *[{
                    "array": "7",
                    "array_limit": "1",
                    "eligible": None
                }] * 3, {
                    "array": "8",
                    "array_limit": None,
                    "eligible": DAY + "10:30:00Z"
                }, {
                    "array": "9",
                    "array_limit": "3"
                })

    def test_options_in_the_submit_line(self):
        lines = {
            "sbatch --gpus=4 job.sh": ("1", None),
            "srun -p gpu -G 4 hostname": ("1", None),
            "sbatch -N1 --gpus 4 job.sh": (None, None),
            "sbatch --gres=gpu:4 job.sh": (None, None),
            "sbatch train.sh --gpus 4 --exclusive": (None, None),
            "sbatch --exclusive job.sh": (None, "yes"),
            "sbatch --exclusive=user job.sh": (None, None)
        }
        self.assert_cells(
            self.jobs(sacct(*(gpus(4, 1, 1, SubmitLine=line) for line in lines))),
            *({
                "min_nodes": nodes,
                "exclusive": whole
            } for nodes, whole in lines.values()))
        self.assertEqual(self.notice("InferredOption"), "")

    def test_options_that_show_in_what_a_job_was_given(self):
        self.assert_cells(
            self.jobs(
                sacct(gpus(6, 1, 2), gpus(4, 1, 1), gpus(4, 1, 1, User="bob"), gpus(16, 2, 2),
                      {"AllocTRES": "cpu=64,gres/gpu=8,node=1"})), {"min_nodes": "1"},
            {"min_nodes": "1"}, {"min_nodes": None}, {"min_nodes": None}, {
                "min_nodes": None,
                "exclusive": "yes"
            })
        self.assertIn("1 of the jobs got their GPUs on more nodes", self.notice("InferredOption"))
        self.assertIn("as with --exclusive", self.notice("InferredOption"))

    def test_a_job_too_large_for_a_node_says_nothing_of_the_others(self):
        self.assert_cells(self.jobs(sacct(gpus(12, 1, 2), gpus(8, 1, 1))), {"min_nodes": "1"},
                          {"min_nodes": None})

    def test_json(self):
        job = {
            "job_id": 9,
            "account": "bio",
            "user": "ann",
            "qos": "high",
            "partition": "gpu",
            "array": {
                "job_id": 7,
                "task_id": 1,
                "limits": {
                    "max": {
                        "running": {
                            "tasks": 2
                        }
                    }
                }
            },
            "state": {
                "current": "COMPLETED"
            },
            "nodes": "n1",
            "time": {
                "submission": 1740823200,
                "eligible": 1740823260,
                "start": 1740823500,
                "elapsed": 60
            },
            "tres": {
                "allocated": [{
                    "type": "gres",
                    "name": "gpu",
                    "count": 1
                }]
            }
        }
        self.assert_cells(
            self.jobs(json.dumps({
                "meta": {
                    "plugin": {
                        "type": "openapi/dbv0.0.38"
                    }
                },
                "jobs": [job]
            })), {
                "job": "7_1",
                "account": "bio",
                "user": "ann",
                "qos": "high",
                "partition": "gpu",
                "array": "7",
                "array_limit": "2",
                "eligible": DAY + "10:01:00Z"
            })

    def test_they_survive_inspect(self):
        first = self.jobs(
            sacct({
                "JobID": "7_[1-2%1]",
                **PENDING, "Partition": "a,b"
            }, gpus(12, 1, 2), {
                "Eligible": DAY + "10:20:00",
                "SubmitLine": "srun --exclusive x"
            }))
        self.assertEqual(self.jobs(self.read("out/workload.csv")), first)


class OwnColumns(ReadingTest):

    def test_each_column(self):
        self.assert_cells(
            self.jobs(
                "arrival,duration,gpus,account,user,qos,partition,eligible,array,array_limit,"
                "exclusive,min_nodes\n10,5,2,bio,ann,high,a|b,70,sweep,2,yes,1\n"), {
                    "account": "bio",
                    "user": "ann",
                    "qos": "high",
                    "partition": "a,b",
                    "eligible": "70",
                    "array": "sweep",
                    "array_limit": "2",
                    "exclusive": "yes",
                    "min_nodes": "1"
                })

    def test_jobs_of_one_user_keep_their_own_details(self):
        self.write("jobs.csv",
                   "job,gpus,user,time_limit\na,1,ann,\nb,1,ann,60\nc,1,ann,\nd,1,bob,\n")
        self.write("s.yaml", "workload: jobs.csv\nassume: [{where: {job: c}, set: {qos: high}}]\n")
        self.packsim("inspect", "s.yaml", "--out", "out")
        self.assertEqual(
            [(row["user"], row["qos"], row["time_limit"]) for row in self.rows("out/workload.csv")],
            [("ann", "", ""), ("ann", "", "60"), ("ann", "high", ""), ("bob", "", "")])

    def test_partition_is_still_the_queue(self):
        self.assert_cells(self.jobs("gpus,partition\n1,gpu\n"), {
            "queue": "gpu",
            "partition": "gpu"
        })
        self.assert_cells(self.jobs("gpus,queue,partition\n1,team,gpu\n"), {
            "queue": "team",
            "partition": "gpu"
        })

    def test_a_column_with_another_meaning_is_no_error(self):
        self.assert_cells(self.jobs("arrival,duration,gpus,eligible,exclusive\n10,5,1,yes,user\n"),
                          {
                              "eligible": None,
                              "exclusive": None
                          })
        self.assertIn('"eligible"', self.notice("IgnoredCell"))
        self.assertIn('"exclusive"', self.notice("IgnoredCell"))
