resources: [../../service]
nameSuffix: -trust
labels: [{pairs: {app.kubernetes.io/component: trust}, includeSelectors: true}]
