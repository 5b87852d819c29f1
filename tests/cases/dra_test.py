"""Dynamic resource allocation: ResourceSlices as hardware, and claims as demand."""

import random
import unittest

from dumps import listing, node, pod
from scheduling import SystemTest, codes, messages

NVIDIA, AMD = "gpu.nvidia.com", "gpu.amd.com"
ONE_CARD = {"matchAttribute": f"{NVIDIA}/parentUUID"}
# NVIDIA's table for an A100-40GB: compute slices, memory slices, starts.
PLACEMENTS = {"1g.5gb": (1, 1, range(7)), "2g.10gb": (2, 2, (0, 2, 4)), "3g.20gb": (3, 4, (0, 4)),
              "4g.20gb": (4, 4, (0,)), "whole": (7, 8, (0,))}


def host(name):
    return {"kind": "Node", "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
            "status": {"allocatable": {"cpu": "64", "memory": "256Gi"}}}


def device(name, memory, **attributes):
    typed = {key: {"int" if isinstance(value, int) else "string": value} for key,
             value in attributes.items()}
    return {"name": name, "attributes": typed, "capacity": {"memory": {"value": memory}}}


def cards(count, product="NVIDIA L4", memory="23034Mi"):
    return [device(f"gpu-{i}", memory, type="gpu", productName=product, index=i)
            for i in range(count)]


def instance(card, profile, start):
    return device(f"gpu-{card}-mig-{profile}-{start}", f"{5 * PLACEMENTS[profile][1]}Gi",
                  profile=profile,
                  type="gpu" if profile == "whole" else "mig", productName="NVIDIA A100-SXM4-40GB",
                  parentUUID=f"GPU-{card}")


def counters(profile, start):
    compute, size, _ = PLACEMENTS[profile]
    return {"multiprocessors": 14 * compute,
            **{f"memory-slice-{i}": 1 for i in range(start, start + size)}}


def partitionable(card):
    def draws(profile, start):
        amounts = {name: {"value": str(each)} for name, each in counters(profile, start).items()}
        return [{"counterSet": f"gpu-{card}", "counters": amounts}]
    return [{**instance(card, profile, start), "consumesCounters": draws(profile, start)}
            for profile, (_, _, starts) in PLACEMENTS.items() for start in starts]


def partitions(card_count):
    return [device(f"gpu-{card}-{i}", "24Gi", type="amdgpu-partition",
                   productName="AMD_Instinct_MI300X_OAM",
                   partitionProfile="cpx_nps4", deviceID=f"id{card}")
            for card in range(card_count) for i in range(8)]


def resource_slice(name, devices, driver=NVIDIA, generation=1):
    return {"kind": "ResourceSlice",
            "spec": {"driver": driver, "nodeName": name, "devices": devices,
                     "pool": {"name": name, "generation": generation}}}


def request(device_class=NVIDIA, *expressions, **more):
    return {"deviceClassName": device_class,
            "selectors": [{"cel": {"expression": each}} for each in expressions], **more}


def sized(profile, **more):
    if profile == "whole":
        return request(**more)
    return request("mig.nvidia.com", f"device.attributes['gpu.nvidia.com'].profile == '{profile}'",
                   **more)


def claiming(name, *requests, on=None, held=(), constraints=(), spec=None):
    """A pod, and after it its claim."""
    asked = [{"name": f"r{i}", **(each if "firstAvailable" in each else {"exactly": each})}
             for i, each in enumerate(requests)]
    claim = {"kind": "ResourceClaim", "metadata": {"name": name},
             "spec": {"devices": {"requests": asked, "constraints": list(constraints)}}}
    if held:
        results = [{"driver": NVIDIA, "pool": on, "device": each} for each in held]
        claim["status"] = {"allocation": {"devices": {"results": results}}}
    return [sharing(name, name, on, spec), claim]


def sharing(name, claim, on=None, spec=None):
    return pod(name, on, cpu=1,
               spec={"resourceClaims": [{"name": "g", "resourceClaimName": claim}], **(spec or {})})


def many(count, *requests, **more):
    return [each for i in range(count) for each in claiming(f"p{i}", *requests, **more)]


def allocate(wanted, taken, card_count, same_card):
    """Every allocation, as Kubernetes' allocator would find them by backtracking over counters."""
    if not wanted:
        yield []
        return
    for card in range(card_count):
        for start in PLACEMENTS[wanted[0]][2]:
            drawn = [counters(profile, at) for on, profile, at in taken + [(card, wanted[0], start)]
                     if on == card]
            if all(sum(each.get(name, 0) for each in drawn) <= most for name,
                   most in counters("whole", 0).items()):
                own = (card, wanted[0], start)
                for rest in allocate(wanted[1:], taken + [own], card_count, same_card):
                    if not same_card or all(other[0] == card for other in rest):
                        yield [own] + rest


class Dra(SystemTest):
    def files(self, nodes, pods, running=None):
        words = ["--cluster", self.write("n.json", listing(nodes)), "--workload",
                 self.write("p.json", listing(pods))]
        return words + (["--running", self.write("r.json", listing(running))] if running else [])

    def place(self, nodes, pods, *options, running=None):
        self.ran = self.results(*self.files(nodes, pods, running), *options)
        return {job: sorted(f"{row['node']}/{row['gpu']}" for row in rows)
                for job, rows in self.ran.placements.items()}

    def hardware(self, path):
        self.packsim("inspect", "--cluster", path, "--out", "seen")
        return [(row["model"], row["gpus"], row["sharing"])
                for row in self.rows("seen/cluster.csv")]

    def test_slices_are_the_nodes_gpus(self):
        self.use_case("kubernetes/dra-slices")
        self.assertEqual(self.hardware("nodes.yaml"), [("A100-80GB-PCIe", "2", "unconfigured")])

    def test_each_replica_gets_its_own_claim_under_every_system(self):
        self.use_case("kubernetes/dra-claims")
        for system in ("none", "kai", "hami", "gpustack"):
            run = self.results("--cluster", "nodes.yaml", "--workload", "jobs.yaml", "--system",
                               system)
            self.assertEqual((len(run.jobs), list(run.placements)), (3, ["d-0"]))

    def test_every_form_of_device_becomes_cards(self):
        beta = [{"name": each.pop("name"), "basic": each} for each in cards(2)]
        fixed = [instance(0, "3g.20gb", 0), instance(0, "1g.5gb", 4), instance(0, "1g.5gb", 5)]
        labelled = node("e", 0)
        nodes = [resource_slice("a", beta), resource_slice("a", cards(5), generation=0),
                 *map(host, "abcd"),
                 resource_slice("b", fixed),
                 resource_slice("c", partitionable(0) + partitionable(1)),
                 resource_slice("d", partitions(2), AMD), labelled, resource_slice("e", cards(1))]
        self.assertEqual(self.hardware(self.write("n.json", listing(nodes))),
                         [("L4", "2", "unconfigured"), ("A100-40GB", "1", "mig:3g.20gb+2x1g.5gb"),
                          ("A100-40GB", "2", "mig"), ("MI300X", "2", "partition:CPX"),
                          ("L4", "1", "unconfigured")])
        self.assertNotIn("PartialDiscovery", codes(self.json("inspect", "--cluster", "n.json")))

    def test_selectors_choose_cards(self):
        nodes = [host("a"), host("b"), resource_slice("a", cards(2)),
                 resource_slice("b", cards(3, "NVIDIA A100 80GB PCIe", "80Gi"))]
        attribute, capacity = (f"device.{part}['gpu.nvidia.com']"
                               for part in ("attributes", "capacity"))
        for expression, expected in (
                (f"{attribute}.productName.lowerAscii().matches('^.*a100.*$') &&\n"
                 f"({attribute}.index == 0 || {attribute}.index == 2)", ["b/0", "b/2"]),
                (f"{capacity}.memory.isLessThan(quantity('40Gi'))", ["a/0", "a/1"]),
                (f"{attribute}.index == 1", ["a/1", "b/1"]),
                (f"{capacity}.memory.isGreaterThan(quantity('80Gi'))", [])):
            for engine in ("fast", "scan"):
                placed = self.place(nodes, many(6, request(NVIDIA, expression)), "--engine", engine)
                self.assertEqual(sorted(sum(placed.values(), [])), expected)
        self.assertIn("ResourceNotOffered", codes(self.ran.summary))

    def test_another_expression_is_an_error_that_quotes_it(self):
        expression = "device.attributes['gpu.nvidia.com'].index % 2 == 0"
        message = self.refused("run", *self.files([host("a"), resource_slice("a", cards(1))],
                                                  claiming("p", request(NVIDIA, expression))))
        self.assertIn("p.json:1", message)
        self.assertIn(expression, message)

    def test_claims_and_plain_resources_keep_to_their_own_nodes(self):
        nodes = [node("plugin", 2), host("dra"), resource_slice("dra", cards(2))]
        pods = [pod(f"plain{i}", None, 1) for i in range(3)] + many(3, request())
        self.assertEqual(self.place(nodes, pods),
                         {"plain0": ["plugin/0"], "plain1": ["plugin/1"], "p0": ["dra/0"],
                          "p1": ["dra/1"]})
        extended = {"kind": "DeviceClass", "metadata": {"name": NVIDIA},
                    "spec": {"extendedResourceName": "nvidia.com/gpu"}}
        self.assertEqual(list(self.place(nodes + [extended], pods, "--policy", "first-fit")),
                         ["plain0", "plain1", "plain2", "p0"])

    def test_partitions_of_one_card_or_of_different_ones(self):
        nodes = [host("a"), resource_slice("a", partitions(2), AMD)]
        for rule, count, started, card_count in (("matchAttribute", 3, 4, 1),
                                                 ("distinctAttribute", 2, 8, 2),
                                                 ("distinctAttribute", 3, 0, 0)):
            placed = self.place(nodes, many(9, *[request(AMD)] * count,
                                            constraints=[{rule: f"{AMD}/deviceID"}]))
            self.assertEqual([len(set(held)) for held in placed.values()], [card_count] * started)

    def test_all_admin_access_taints_and_alternatives(self):
        devices = cards(3)
        devices[0]["taints"] = [{"key": "xid", "effect": "NoSchedule"}]
        nodes = [host("a"), resource_slice("a", devices)]
        tolerant = request(allocationMode="All", tolerations=[{"key": "xid", "operator": "Exists"}])
        pods = claiming("watch", request(adminAccess=True)) + claiming("all", tolerant)
        self.assertEqual(self.place(nodes, pods), {"watch": ["a/"], "all": ["a/0", "a/1", "a/2"]})
        either = {"firstAvailable": [sized("1g.5gb", name="x"), request(name="y")]}
        self.assertEqual(self.place(nodes, many(3, either)), {"p0": ["a/1"], "p1": ["a/2"]})

    def test_other_devices_are_counted(self):
        nodes = [host("a"), resource_slice("a", cards(4)),
                 resource_slice("a", [device(f"nic{i}", "0") for i in range(2)], "dra.net"),
                 {"kind": "DeviceClass", "metadata": {"name": "nic"},
                  "spec": {"selectors": [{"cel": {"expression": "device.driver == 'dra.net'"}}]}}]
        self.assertEqual(len(self.place(nodes, many(4, request("nic")))), 2)
        self.assertEqual(self.place(nodes, many(1, request())), {})
        self.assertIn("no DeviceClass", messages(self.ran.summary, "ResourceNotOffered"))

    def test_a_shared_claim_is_booked_once(self):
        nodes = [host("a"), host("b"), resource_slice("a", cards(2)), resource_slice("b", cards(2))]
        running = claiming("first", request(), on="b",
                           held=["gpu-1"]) + [sharing("second", "first", "b")]
        self.assertEqual(self.place(nodes, [sharing("third", "first")], running=running),
                         {"first": ["b/1"], "second": ["b/"], "third": ["b/"]})
        user, claim = claiming("c", request())
        replicas = {"kind": "Deployment", "metadata": {"name": "d"},
                    "spec": {"replicas": 3, "template": {"spec": user["spec"]}}}
        self.assertEqual(self.place(nodes[::2], [replicas, claim]),
                         {"d-0": ["a/0"], "d-1": ["a/"], "d-2": ["a/"]})
        self.assertIn("not tied", messages(self.ran.summary, "NotModelled"))

    def test_a_claim_made_from_a_template_is_found_by_the_pods_status(self):
        user, claim = claiming("made-x7", request(), on="a", held=["gpu-2"])
        user["spec"]["resourceClaims"] = [{"name": "g", "resourceClaimTemplateName": "made"}]
        user["status"]["resourceClaimStatuses"] = [{"name": "g", "resourceClaimName": "made-x7"}]
        nodes = [host("a"), resource_slice("a", cards(3))]
        self.assertEqual(self.place(nodes, [pod("p", None, cpu=1)],
                                    running=[user, claim])["made-x7"], ["a/2"])
        self.place(nodes, [user])
        self.assertIn("missing", messages(self.ran.summary, "NotModelled"))

    def test_a_running_pod_keeps_a_tainted_card_and_takes_none_for_a_lost_one(self):
        devices = cards(3)
        devices[1]["taints"] = [{"key": "xid", "effect": "NoSchedule"}]
        running = (claiming("tainted", request(), on="a", held=["gpu-1"])
                   + claiming("lost", request(), on="a", held=["gpu-9"]))
        self.assertEqual(self.place([host("a"), resource_slice("a", devices)], many(3, request()),
                                    running=running),
                         {"tainted": ["a/1"], "lost": ["a/"], "p0": ["a/0"], "p1": ["a/2"]})

    def test_our_tables_give_the_same_run(self):
        nodes = [host("a"), resource_slice("a", partitionable(0) + partitionable(1)), host("b"),
                 resource_slice("b", cards(2))]
        second = request(NVIDIA, "has(device.attributes['gpu.nvidia.com'].index) && "
                                 "device.attributes['gpu.nvidia.com'].index == 1")
        pods = (claiming("one", second) + claiming("any", request("mig.nvidia.com"))
                + many(3, sized("3g.20gb", count=2),
                       constraints=[ONE_CARD]))
        placed = self.place(nodes, pods)
        self.assertEqual(placed, {"one": ["b/1"], "any": ["a/0"], "p0": ["a/1", "a/1"]})
        self.assertIn("misses some", messages(self.ran.summary, "NotModelled"))
        self.packsim("inspect", *self.files(nodes, pods), "--out", "csv")
        again = self.results("--cluster", "csv/cluster.csv", "--workload", "csv/workload.csv")
        self.assertEqual(again.placements, self.ran.placements)

    def test_with_no_slices_the_catalogue_answers(self):
        large = request(NVIDIA,
                        "device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity('50Gi'))")
        self.write("p.json",
                   listing(claiming("large", large) + claiming("small", sized("2g.10gb", count=3))))
        self.write("n.csv",
                   "node,model,gpus,sharing\nl4,L4,1,\n"
                   "mig,A100-40GB,1,mig\nh,H100-80GB,1,exclusive\n")
        run = self.results("--cluster", "n.csv", "--workload", "p.json")
        self.assertEqual({job: [row["node"] for row in rows] for job,
                          rows in run.placements.items()},
                         {"large": ["h"], "small": ["mig"] * 3})
        self.assertIn("no ResourceSlices", messages(run.summary, "Assumption"))

    def test_a_plan_buys_only_a_model_that_the_selector_matched(self):
        nodes = [host("a"), resource_slice("a", cards(1))]
        l4 = request(NVIDIA, "device.attributes['gpu.nvidia.com'].productName == 'NVIDIA L4'")
        self.write("offers.csv", "node,model,gpus,cost_per_hour\ncheap,T4,1,1\ndear,L4,1,2\n")
        plan = self.json("plan", *self.files(nodes, many(3, l4)), "--add", "offers.csv", "--target",
                         "nofit.count<=0")
        self.assertEqual(plan["cost_per_hour"], 4)

    def test_a_plan_buys_for_claims_that_no_node_serves(self):
        nodes = [host("a"), resource_slice("a", cards(2)), node("plugin", 8)]
        large = "device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity('50Gi'))"
        named = "device.attributes['gpu.nvidia.com'].productName == 'NVIDIA %s'"
        self.write("offers.csv", "node,model,gpus,sharing,cost_per_hour\nt4,T4,4,,1\nl4,L4,4,,2\n"
                                 "mig,A100-40GB,1,mig,4\nh100,H100-80GB,1,,8\n")
        options = ("--add", "offers.csv", "--target", "nofit.count<=0")
        for asked, cost in ((request(count=4), 1), (request(NVIDIA, named % "L4", count=4), 2),
                            (sized("1g.5gb"), 4), (request(NVIDIA, large), 8)):
            self.assertEqual(self.place(nodes, many(1, asked)), {})
            plan = self.json("plan", *self.files(nodes, many(1, asked)), *options)
            self.assertEqual(plan["cost_per_hour"], cost)
        unknown = self.files(nodes, many(1, request(NVIDIA, named % "B200")))
        answer = self.json("plan", *unknown, *options, status=1)["answer"]
        self.assertIn("no published device matches", answer)

    def test_claims_keep_to_the_published_cards_of_a_table_that_inspect_wrote(self):
        self.hardware(self.write("n.json", listing([node("plugin", 2), host("dra"),
                                                    resource_slice("dra", cards(1))])))
        run = self.results("--cluster", "seen/cluster.csv", "--workload",
                           self.write("p.json", listing(many(3, request()))))
        self.assertEqual([rows[0]["node"] for rows in run.placements.values()], ["dra"])

    def test_a_running_pod_whose_claim_allows_other_sizes_gets_a_notice(self):
        nodes = [host("a"), resource_slice("a", partitionable(0))]
        for asked, expected in ((request("mig.nvidia.com"), True), (sized("3g.20gb"), False)):
            self.place(nodes, many(1, sized("1g.5gb")),
                       running=claiming("held", asked, on="a", held=["gpu-0-mig-3g.20gb-4"]))
            self.assertEqual("is moved" in messages(self.ran.summary, "NotModelled"), expected)

    def test_kai_shares_out_partitionable_cards_that_are_claimed_whole(self):
        nodes = [host("a"), resource_slice("a", partitionable(0) + partitionable(1))]
        pods = many(4, request())
        for user, (queue, second) in zip(pods[::2], ("x0", "x0", "y9", "y9")):
            user["metadata"].update(labels={"kai.scheduler/queue": queue},
                                    ownerReferences=[],
                                    creationTimestamp=f"2025-01-01T00:00:0{second}Z")
        options = ("--system", "kai", "--queues",
                   self.write("q.csv", "queue,quota,weight\nx,0,1\ny,0,1\n"))
        self.place(nodes, pods, *options)
        self.assertEqual(self.ran.summary["evictions"]["preemptions"], 1)
        self.place(nodes, pods + claiming("small", sized("1g.5gb")), *options)
        self.assertIn("charged to its queue as 1", messages(self.ran.summary, "Assumption"))

    def test_a_pod_starts_exactly_when_the_allocator_finds_devices(self):
        for seed in range(4):
            draw = random.Random(seed)
            nodes, running, pods, expected = [], [], [], set()
            for name in (f"n{i}" for i in range(40)):
                nodes += [host(name), resource_slice(name, partitionable(0) + partitionable(1))]
                taken = []
                for i in range(draw.randrange(6)):
                    profile = draw.choice(list(PLACEMENTS)[:4])
                    for own in draw.choice(list(allocate([profile], taken, 2, False)) or [[]]):
                        taken.append(own)
                        running += claiming(f"{name}-{i}", sized(profile), on=name,
                                            held=[instance(*own)["name"]])
                wanted = draw.choices(list(PLACEMENTS), [4, 4, 3, 2, 1], k=draw.randint(1, 4))
                same_card = draw.random() < 0.5
                pods += claiming(name, *map(sized, wanted),
                                 spec={"nodeSelector": {"kubernetes.io/hostname": name}},
                                 constraints=[ONE_CARD] * same_card)
                if next(allocate(wanted, taken, 2, same_card), None):
                    expected.add(name)
            self.assertTrue(5 < len(expected) < 35)
            for engine in ("fast", "scan"):
                placed = self.place(nodes, pods, "--engine", engine, running=running)
                self.assertEqual({name for name in placed if "-" not in name}, expected, seed)


if __name__ == "__main__":
    unittest.main()
