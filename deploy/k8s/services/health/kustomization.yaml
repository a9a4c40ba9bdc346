resources: [../../service]
nameSuffix: -health
labels: [{pairs: {app.kubernetes.io/component: health}, includeSelectors: true}]
