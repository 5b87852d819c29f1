"""Small Kubernetes dumps, for the tests of snapshots."""

import json


def listing(items):
    return json.dumps({"kind": "List", "items": list(items)})


def node(name, gpus, cpu=64, labels=None, **more):
    known = {"nvidia.com/gpu.product": "NVIDIA-L4", "nvidia.com/gpu.memory": "23034",
             "kubernetes.io/hostname": name}
    return {"kind": "Node", "metadata": {"name": name, "labels": {**known, **(labels or {})}},
            "status": {"allocatable": {"cpu": str(cpu), "memory": "256Gi",
                                       "nvidia.com/gpu": str(gpus), **more}}}


def template(gpus=0, **limits):
    limits = {**({"nvidia.com/gpu": gpus} if gpus else {}), **limits}
    return {"spec": {"containers": [{"name": "c", "resources": {"limits": limits}}]}}


def pod(name, on, gpus=0, owner="ReplicaSet", metadata=None, spec=None, **limits):
    """Running on the node `on`, or else pending."""
    owners = [{"kind": owner, "name": f"of-{name}"}] if owner else []
    return {"kind": "Pod", "status": {"phase": "Running" if on else "Pending"},
            "metadata": {"name": name, "ownerReferences": owners, **(metadata or {})},
            "spec": {**template(gpus, **limits)["spec"], **({"nodeName": on} if on else {}),
                     **(spec or {})}}


def messages(result, code):
    return [notice["message"] for notice in result["notices"] if notice["code"] == code]
