resources: [../../service]
nameSuffix: -tone
labels: [{pairs: {app.kubernetes.io/component: tone}, includeSelectors: true}]
