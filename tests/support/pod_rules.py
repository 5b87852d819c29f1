"""Seeded pods with rules, and a plain twin of kube-scheduler's filters that judges them."""

import random
from collections import Counter

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
BYTES = {"700M": 700_000_000, "1G": 10**9, "1Gi": 2**30, "4G": 4 * 10**9, "6G": 6 * 10**9}


def about(app, key, **more):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **more}


def draw_nodes(draw: random.Random, count):
    nodes = []
    for i in range(count):
        labels = {HOST: f"n{i}", "nvidia.com/gpu.product": "NVIDIA-L4"}
        if i < 2 or draw.random() < 0.85:
            labels[ZONE] = draw.choice("abc")
        nodes.append(
            {
                "kind": "Node",
                "metadata": {"name": f"n{i}", "labels": labels},
                "status": {
                    "allocatable": {
                        "cpu": "16",
                        "memory": draw.choice(["4G", "6G"]),
                        "nvidia.com/gpu": "4",
                        "pods": str(draw.randint(2, 6)),
                    }
                },
            }
        )
    return nodes


def draw_rules(draw: random.Random, app):
    def term():
        spaces = draw.choice([{}, {}, {"namespaces": ["b"]}, {"namespaceSelector": {}}])
        return about(draw.choice([app, app, *"xyz"]), draw.choice([HOST, ZONE]), **spaces)

    spec = {"affinity": {}}
    if draw.random() < 0.3:
        spec["affinity"]["podAntiAffinity"] = {REQUIRED: [term()]}
    if draw.random() < 0.2:
        spec["affinity"]["podAffinity"] = {REQUIRED: [term() for _ in range(draw.randint(1, 2))]}
    if draw.random() < 0.3:
        spec["topologySpreadConstraints"] = [
            about(
                draw.choice([app, app, "x"]),
                key,
                maxSkew=draw.randint(1, 2),
                whenUnsatisfiable="DoNotSchedule",
                minDomains=draw.choice([1, 1, 3]),
            )
            for key in draw.sample([HOST, ZONE], draw.randint(1, 2))
        ]
    return spec


def draw_pods(draw: random.Random, count):
    """Each arrives at its own even second, and its name ends in the seconds that it runs."""
    pods = []
    for i in range(count):
        app = draw.choice("xyz")
        limits = {
            "memory": draw.choice(["700M", "1G", "1Gi"]),
            "nvidia.com/gpu": draw.choice([0, 1, 1, 2, 4]),
        }
        ports = (
            [
                {
                    "hostPort": 80,
                    "hostIP": draw.choice(["", "10.0.0.1", "10.0.0.2"]),
                    "protocol": draw.choice(["TCP", "TCP", "UDP"]),
                }
            ]
            if draw.random() < 0.2
            else []
        )
        pods.append(
            {
                "kind": "Pod",
                "metadata": {
                    "name": f"p{i}-{draw.choice([7, 19, 41])}",
                    "namespace": draw.choice("aab"),
                    "labels": {"app": app, "kai.scheduler/queue": draw.choice("qr")},
                    "ownerReferences": [{"kind": "Job", "name": f"j{i}"}],
                    "creationTimestamp": f"1970-01-01T00:{i // 30:02}:{2 * i % 60:02}Z",
                },
                "spec": {
                    "priority": draw.choice([1, 2, 3]),
                    **draw_rules(draw, app),
                    "containers": [{"name": "c", "ports": ports, "resources": {"limits": limits}}],
                },
            }
        )
    return pods


def matches(term, owner, pod):
    spaces = term.get("namespaces", [owner["metadata"]["namespace"]])
    return ("namespaceSelector" in term or pod["metadata"]["namespace"] in spaces) and pod[
        "metadata"
    ]["labels"]["app"] == term["labelSelector"]["matchLabels"]["app"]


def domain(node, term):
    return node["metadata"]["labels"].get(term["topologyKey"])


def required(pod, kind):
    return pod["spec"]["affinity"].get(kind, {}).get(REQUIRED, [])


def container(pod):
    return pod["spec"]["containers"][0]


def has_room(pod, node, placed):
    here = [container(other) for other, on in placed if on is node]
    asked = [each["resources"]["limits"] for each in (*here, container(pod))]
    has = node["status"]["allocatable"]
    clash = any(
        a["protocol"] == b["protocol"]
        and (a["hostIP"] == b["hostIP"] or not a["hostIP"] or not b["hostIP"])
        for a in container(pod)["ports"]
        for each in here
        for b in each["ports"]
    )
    return (
        len(asked) <= int(has["pods"])
        and not clash
        and sum(BYTES[each["memory"]] for each in asked) <= BYTES[has["memory"]]
        and sum(each["nvidia.com/gpu"] for each in asked) <= int(has["nvidia.com/gpu"])
    )


def is_avoided(pod, node, placed):
    return any(
        matches(term, owner, target)
        and domain(node, term)
        and domain(node, term) == domain(on, term)
        for other, on in placed
        for owner, target in ((pod, other), (other, pod))
        for term in required(owner, "podAntiAffinity")
    )


def has_company(pod, node, placed):
    terms = required(pod, "podAffinity")
    found = {
        (term["topologyKey"], domain(on, term))
        for other, on in placed
        for term in terms
        if domain(on, term) and all(matches(each, pod, other) for each in terms)
    }
    first = not found and all(matches(term, pod, pod) for term in terms)
    return all(
        domain(node, term) and (first or (term["topologyKey"], domain(node, term)) in found)
        for term in terms
    )


def is_spread(pod, node, placed, nodes):
    terms = pod["spec"].get("topologySpreadConstraints", [])
    eligible = [each for each in nodes if all(domain(each, term) for term in terms)]
    if node not in eligible:
        return False
    for term in terms:
        counts = Counter({domain(each, term): 0 for each in eligible})
        counts.update(
            domain(on, term) for other, on in placed if on in eligible and matches(term, pod, other)
        )
        least = min(counts.values()) if len(counts) >= term["minDomains"] else 0
        if counts[domain(node, term)] + matches(term, pod, pod) - least > term["maxSkew"]:
            return False
    return True


def fits(pod, node, placed, nodes):
    """`placed` lists pairs of a pod and its node."""
    return (
        has_room(pod, node, placed)
        and not is_avoided(pod, node, placed)
        and has_company(pod, node, placed)
        and is_spread(pod, node, placed, nodes)
    )
