resources: [../../service]
nameSuffix: -ratifier
labels: [{pairs: {app.kubernetes.io/component: ratifier}, includeSelectors: true}]
