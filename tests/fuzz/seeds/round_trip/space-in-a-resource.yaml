kind: Pod
spec: {containers: [{resources: {limits: {nvidia.com/mig-a b: 2}}}]}
