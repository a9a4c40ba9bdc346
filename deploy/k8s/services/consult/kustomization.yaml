resources: [../../service]
nameSuffix: -consult
labels: [{pairs: {app.kubernetes.io/component: consult}, includeSelectors: true}]
patches: [{path: patch.yaml}]
