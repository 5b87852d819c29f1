"""AIM Engine's selection of templates and profiles."""

import json
import unittest

from scheduling import SystemTest, codes, messages, table

FLEET = "node,model,gpus\nnew,MI325X,2\nold,MI300X,8\nsmall,MI210,2\nnext,MI355X,8\nnear,MI350X,8"


class Aim(SystemTest):
    system = "aim"

    def select(self, text, cluster=FLEET, **job):
        """The chosen template's name, or the code of the refusal. The run is kept as self.run_."""
        job = {"aim_model": "m", **job}
        self.run_ = self.simulate(cluster, f"job,{','.join(job)}\na,{','.join(job.values())}",
                                  templates=self.write("templates", text))
        row = self.run_.jobs["a"]
        return row["system_reason"] or row["system_choice"]

    def among(self, columns, *rows, **job):
        lines = [f"template,aim_model,{columns}"] + [f"t{i},m,{row}" for i, row in enumerate(rows)]
        return self.select("\n".join(lines) + "\n", **job)


class Templates(Aim):
    def test_each_key_ranks_from_best_to_worst(self):
        cluster = "node,model\n" + "\n".join(
            f"{m},{m}" for m in ["MI325X", "MI300X", "MI250X", "MI210", "R9700", "W7900", "MI355X"])
        for column, order in [("type", "optimized preview unoptimized"),
                              ("model", "MI325X MI300X MI250X MI210 R9700 RadeonW7900 MI355X"),
                              ("metric", "latency throughput"),
                              ("precision", "fp4 int4 fp8 int8 fp16 bf16 fp32 auto")]:
            values = order.split()
            for better, worse in zip(values, values[1:]):
                self.assertEqual(self.among(f"{column},gpus", f"{worse},1", f"{better},1",
                                            cluster=cluster, allow_unoptimized="yes"), "t1", better)

    def test_the_keys_count_in_order(self):
        columns = "type,model,metric,precision"
        rows = ["preview,MI325X,latency,fp4", "optimized,MI210,latency,fp4",
                "optimized,MI300X,throughput,fp4", "optimized,MI300X,latency,fp32"]
        for count in range(2, 5):
            self.assertEqual(self.among(columns, *rows[:count], allow_unoptimized="yes"),
                             f"t{count - 1}")

    def test_every_filter_reports_its_reason(self):
        chosen = self.among("model,type,precision,status",
                            "MI325X,optimized,fp8,Pending", "MI325X,preview,fp8,",
                            "MI325X,optimized,fp16,", "MI250X,optimized,fp8,",
                            "MI210,optimized,fp8,Ready", "Instinct-MI300X,optimized,fp8,",
                            precision="fp8")
        self.assertEqual(chosen, "t5")
        self.assertIn("t0: not Ready; t1: UnoptimizedTemplateFiltered; t2: ServiceOverridesNotMatched; "
                      "t3: RequiredGPUNotInCluster; t4: LowerPreferenceRank; t5: BestMatch",
                      messages(self.run_.summary, "TemplateSelection"))

    def test_overrides(self):
        rows = ["model,gpus,metric", "MI325X,1,latency", "MI300X,2,latency", "MI210,1,throughput"]
        self.assertEqual(self.among(*rows, gpus="2"), "t1")
        self.assertEqual(len(self.run_.placements["a"]), 2)
        self.assertEqual(self.among(*rows, metric="throughput"), "t2")
        self.assertEqual(self.among(*rows, models="MI300X"), "t1")

    def test_a_full_mi325x_pool_still_beats_an_idle_mi300x_pool(self):
        templates = self.write("t.csv", "template,aim_model,model,gpus\nx,m,MI300X,2\ny,m,MI325X,2\n")
        run = self.simulate(FLEET, "job,duration,aim_model\na,10,m\nb,10,m", templates=templates)
        self.assert_places(run, "new/0 new/0")
        self.assertEqual(run.jobs["b"]["start_s"], "10")

    def test_a_namespaces_templates_hide_the_clusters(self):
        self.assertEqual(self.among("model,scope", "MI325X,cluster", "MI210,namespace"), "t1")
        self.assertEqual(self.among("model,scope", "MI325X,cluster", "MI250X,namespace"), "t0")

    def test_a_tie_is_an_error_that_the_gpu_count_does_not_break(self):
        for rows in [("MI300X,1", "MI300X,2"), ("MI350X,1", "MI355X,1")]:
            self.assertEqual(self.among("model,gpus", *rows), "TemplateSelectionAmbiguous")
            self.assertEqual(self.run_.jobs["a"]["status"], "rejected")

    def test_nothing_left(self):
        self.assertEqual(self.among("model", "MI250X"), "TemplateNotFound")
        self.assertEqual(self.among("model", "MI300X", aim_model="other"), "TemplateNotFound")
        self.assertEqual(self.among("model,status", "MI300X,Progressing"), "TemplateNotReady")

    def test_templates_by_name(self):
        rows = ["model,type", "MI325X,optimized", "MI300X,optimized", "MI210,preview", "MI250X,"]
        self.assertEqual(self.among(*rows, templates="t1|t2|t1"), "t1")
        self.assertEqual(self.among(*rows, templates="t2"), "t2")
        self.assertEqual(self.among(*rows, templates="t3"), "GPUNotAvailable")

    def test_host_defaults_yield_to_the_template_and_both_to_the_job(self):
        cluster = "node,model,gpus,cpu,memory\nn,MI300X,8,16,128GiB"
        templates = self.write("t.csv", "template,model,gpus,cpu,memory\nplain,MI300X,2,,\n"
                                        "lean,MI300X,1,2,16GiB\n")
        for shape, count in [("templates=plain", 2), ("templates=plain,cpu=1", 2),
                             ("templates=plain,memory=1GiB", 2), ("templates=lean", 8),
                             ("templates=lean,cpu=8", 2), ("gpus=1", 4)]:
            self.assertEqual(self.room(cluster, shape, templates=templates), count, shape)

    def test_a_node_with_only_counted_labels_looks_available_but_cannot_host(self):
        cluster = """node,model,labels
                     beta,MI325X,beta.amd.com/gpu.device-id.74a5=1
                     plain,MI300X,amd.com/gpu.device-id=74a1"""
        self.assertEqual(self.among("model", "MI325X", "MI300X", cluster=cluster), "t0")
        self.assertEqual(self.run_.jobs["a"]["status"], "rejected")
        self.assertIn("PartialDiscovery", codes(self.run_.summary))


class PlainJobs(Aim):
    def test_a_list_of_models_is_ranked(self):
        run = self.simulate(FLEET, """job,gpus,models
                                      a,2,MI210|MI300X|MI325X\nb,1,MI300X|MI325X\nc,1,MI250X|MI210|740f
                                      d,1,MI250X\ne,1,MI350X|MI355X""")
        self.assert_places(run, "new/0 small/0")
        self.assertEqual([job["system_reason"] for job in run.jobs.values()],
                         ["", "", "", "GPUNotAvailable", "TemplateSelectionAmbiguous"])

    def test_min_vram_selects_every_amd_model_with_enough(self):
        cluster = FLEET + "\nother,B300-269GB,8"
        for vram, count in [("64GiB", 28), ("192GiB", 26), ("193GiB", 18), ("288GiB", 16)]:
            self.assertEqual(self.room(cluster, f"min_vram={vram}"), count, vram)
        found = self.inspect(cluster, None, "--shape", "min_vram=289GiB")
        self.assertEqual(found["fits"][0]["refusal"], "VRAMNotAvailable")

    def test_the_first_node_supplies_a_models_vram(self):
        cluster = "node,model,gpu_memory\na,MI308X,128GiB\nb,MI308X,192GiB"
        self.assertEqual(self.room(cluster, "min_vram=150GiB"), 0)

    def test_what_has_no_effect_is_reported(self):
        run = self.simulate(FLEET, "job,gpus,metric\na,1,latency")
        self.assertIn("none is offered", messages(run.summary, "SystemFieldIgnored"))
        self.among("model", "MI300X", gpu_fraction="0.5")
        self.assertIn("replace gpu_fraction", messages(self.run_.summary, "Assumption"))

    def test_gpus_are_booked_whole(self):
        self.assertEqual(self.room("node,model\nn,MI300X", "gpu_fraction=0.1"), 1)

    def test_kubernetes_picks_the_least_allocated_and_best_balanced_node(self):
        # For 4 cores and 32 GiB the scores are 50 + 100, 68 + 81 and 75 + 100.
        rows = ["a,MI300X,8,8,64GiB", "b,MI300X,8,32,64GiB", "c,MI300X,8,16,128GiB"]
        for count, place in [(2, "a/0"), (3, "c/0")]:
            cluster = "node,model,gpus,cpu,memory\n" + "\n".join(rows[:count])
            self.assert_places(self.simulate(cluster, "job,gpus\nj,1"), place)


def profile(name, kind="AIMClusterProfile", status=None, **spec):
    spec = {"aimId": "m", "acceleratorModel": "MI300X", "acceleratorType": "gpu",
            "acceleratorCount": 1, "type": "optimized", "metric": "latency", "precision": "fp8",
            "image": "example/aim:0.9.0", **spec}
    return {"kind": kind, "metadata": {"name": name}, "spec": spec, "status": status or {}}


class Manifests(Aim):
    def profiles(self, *items, **job):
        return self.select(json.dumps({"kind": "List", "items": items}), **job)

    def test_service_templates(self):
        manifests = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: other}
---
apiVersion: aim.eai.amd.com/v1alpha1
kind: AIMClusterServiceTemplate
metadata: {name: shared}
spec: {modelName: m, metric: latency, gpu: {requests: 1, models: [MI250X, MI325X]}}
status: {status: NotAvailable}
---
apiVersion: aim.eai.amd.com/v1alpha1
kind: AIMServiceTemplate
metadata: {name: ours, namespace: team}
spec:
  modelName: m
  metric: throughput
  hardware:
    gpu: {requests: 4, minVram: 280G}
  resources:
    requests: {cpu: 500m, memory: 1Gi}
"""
        self.assertEqual(self.select(manifests), "ours")
        self.assertEqual([row["node"] for row in self.run_.placements["a"]], ["next"] * 4)
        self.assertEqual(self.select(manifests, metric="latency"), "shared")

    def test_what_ranks_a_profile_higher(self):
        for worse, better in [({}, {"kind": "AIMProfile", "precision": "fp32"}),
                              ({}, {"primary": True, "type": "general"}),
                              ({"type": "general"}, {}), ({"acceleratorCount": 2}, {}),
                              ({}, {"image": "example/aim:v0.10.0"}),
                              ({"manualSelectionOnly": True, "primary": True}, {}),
                              ({"aimId": None, "primary": True}, {}),
                              ({"type": "preview", "primary": True}, {}),
                              ({"status": {"status": "Failed"}, "primary": True}, {})]:
            self.assertEqual(self.profiles(profile("a", **worse), profile("b", **better)), "b", worse)

    def test_a_tie_of_profiles_goes_by_name(self):
        self.assertEqual(self.profiles(profile("z"), profile("y")), "y")
        self.assertIn("ProfileSelectorAmbiguous", codes(self.run_.summary))

    def test_no_profile(self):
        self.assertEqual(self.profiles(profile("a", acceleratorModel="MI250X")), "ProfileNotFound")

    def test_a_cpu_profile_needs_its_label_and_books_cores(self):
        cluster = "node,cpu,labels\nplain,64,\nepyc,64,feature.node.kubernetes.io/aim-accelerator.EPYC_9965=1"
        chosen = self.profiles(profile("cpu", acceleratorModel="EPYC_9965", acceleratorType="cpu",
                                       acceleratorCount=48),
                               profile("parted", acceleratorCount=0), cluster=cluster)
        self.assertEqual(chosen, "cpu")
        self.assert_places(self.run_, "epyc/")
        self.assertAlmostEqual(self.run_.summary["utilization"]["cpu"], 48 / 128)
        self.assertIn("parted", messages(self.run_.summary, "TemplateSkipped"))

    def test_a_profile_may_ask_for_partitions(self):
        cluster = "node,model,gpus,sharing\nwhole,MI300X,1,\nparted,MI300X,8,partition:CPX"
        items = [profile("cpx", acceleratorPartitioningMode="CPX-NPS4"),
                 profile("four", acceleratorPartitioningMode="partitioned", acceleratorCount=4),
                 profile("dpx", acceleratorPartitioningMode="DPX-NPS2"),
                 profile("spx", acceleratorPartitioningMode="SPX-NPS1"), profile("plain")]
        path = self.write("profiles.json", json.dumps(items))
        for name, count in [("cpx", 64), ("four", 16), ("dpx", 0), ("spx", 1), ("plain", 1)]:
            self.assertEqual(self.room(cluster, f"templates={name}", templates=path), count, name)
        only_parted = "node,model,sharing\nn,MI300X,partition:CPX"
        self.assertEqual(self.profiles(*items[2:], cluster=only_parted), "ProfileNotFound")


class BadInput(Aim):
    def test_bad_templates(self):
        for text, words in [("template,model,min_vram\nt,MI300X,1GiB", "t.csv:2: min_vram"),
                            ("template,model\nt,MI300X\nt,MI210", "t.csv:3: template"),
                            ("template,metric\nt,speed", "latency|throughput"),
                            ("template,partitioning\nt,XPX", "t.csv:2: partitioning"),
                            ("template,gpus\nt,5000", "t.csv:2: gpus"),
                            ("template,model\n,MI300X", "name is missing"),
                            ("kind: Pod", "AIMProfile"),
                            ("kind: AIMProfile\nspec: {acceleratorCount: many}", "acceleratorCount")]:
            templates = self.write("t.csv", table(text))
            self.assertIn(words, self.error(FLEET, "job,gpus\na,1", templates=templates))
        self.assertIn("absent.csv", self.error(FLEET, "job,gpus\na,1", templates="absent.csv"))
        self.assertIn("standard input", self.error(FLEET, "job,gpus\na,1", templates="-"))

    def test_bad_jobs(self):
        templates = self.write("t.csv", "template,aim_model,model\nlarge,m,MI300X\n")
        for jobs, words in [("job,templates\na,larg", "nearest is large"),
                            ("job,min_vram,models\na,1GiB,MI300X", "jobs.csv:2: min_vram"),
                            ("job,aim_model,metric\na,m,speed", "jobs.csv:2: metric")]:
            self.assertIn(words, self.error(FLEET, jobs, templates=templates))
        self.assertIn("templates=FILE", self.error(FLEET, "job,aim_model\na,m"))


if __name__ == "__main__":
    unittest.main()
