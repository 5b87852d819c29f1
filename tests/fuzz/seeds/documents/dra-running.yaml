%% running
kind: Pod
metadata: {name: p}
spec: {nodeName: n, resourceClaims: [{name: a, resourceClaimName: c}, {name: b, resourceClaimTemplateName: t}], containers: [{name: c}]}
---
kind: ResourceClaim
metadata: {name: c}
spec:
  devices:
    requests:
    - {name: x, exactly: {deviceClassName: mig, count: 2, tolerations: [{operator: Exists}]}}
    - {name: y, firstAvailable: [{name: a, deviceClassName: mig, allocationMode: All}, {name: b, deviceClassName: any}]}
    constraints: [{matchAttribute: gpu.nvidia.com/parentUUID, requests: [x]}]
status: {allocation: {devices: {results: [{driver: gpu.nvidia.com, pool: n, device: a}]}}}
---
kind: ResourceClaimTemplate
metadata: {name: t}
spec: {spec: {devices: {requests: [{name: r, deviceClassName: any, count: 2}], constraints: [{distinctAttribute: gpu.amd.com/deviceID}]}}}
%%
{kind: Node, metadata: {name: n}, status: {allocatable: {cpu: 8}}}
---
{kind: DeviceClass, metadata: {name: any}, spec: {extendedResourceName: a.b/gpu}}
---
{kind: DeviceClass, metadata: {name: mig}, spec: {selectors: [{cel: {expression: "device.attributes['gpu.nvidia.com'].type == 'mig'"}}]}}
---
kind: ResourceSlice
spec:
  driver: gpu.nvidia.com
  nodeName: n
  pool: {name: n, generation: 1, resourceSliceCount: 1}
  devices:
  - name: a
    attributes: &m {type: {string: mig}, profile: {string: 1g.5gb}, productName: {string: A100-40GB}, parentUUID: {string: u}}
    consumesCounters: [{counterSet: s, counters: {memory-slice-0: {value: 1}}}]
  - {name: b, attributes: *m, taints: [{key: k, effect: NoSchedule}]}
  - {name: c, basic: {attributes: {cudaDriverVersion: {version: 12.8.0}, index: {int: 1}}, capacity: {memory: {value: 24Gi}}}}
  - {name: d, attributes: {type: {string: vfio}}}
---
kind: ResourceSlice
spec:
  driver: gpu.amd.com
  nodeName: n
  devices:
  - {name: e, attributes: &p {type: {string: amdgpu-partition}, productName: {string: MI300X}, partitionProfile: {string: dpx_nps1}, deviceID: {string: i}}}
  - {name: f, attributes: *p}
